# SB3's own MLP on the raw observation, to compare with the default policy.
game: alaska
policy: flat
learning_rate: 1e-3
