# The shipped `planner` network for Yukon.
algorithm: planner
game: yukon
steps: 700_000
envs: 128
batch_size: 128
epochs: 2
learning_rate: 2e-3
gae_lambda: 0.6
effort: 60
contrast: 150
validate_every: 175_000
validation_deals: 2_000
