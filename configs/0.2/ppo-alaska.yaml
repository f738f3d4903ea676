# The network of `ppo-0.2` for Alaska.
game: alaska
policy: hybrid
width: 32
layers: 1
batch_size: 512
entropy: 0.01
value_weight: 10
draws: 5
gamma: 0.99
steps: 18_000_000
validate_every: 9_000_000
validation_deals: 10_000
