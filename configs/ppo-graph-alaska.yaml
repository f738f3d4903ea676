# The shipped `ppo-graph` network for Alaska.
game: alaska
policy: graph
width: 32
layers: 3
batch_size: 512
entropy: 0.01
value_weight: 10
steps: 8_000_000
threads: 2
validate_every: 4_000_000
validation_deals: 10_000
