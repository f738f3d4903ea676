# The shipped `ppo-graph` network for Yukon.
game: yukon
policy: graph
width: 32
layers: 3
batch_size: 512
entropy: 0.01
value_weight: 10
steps: 8_000_000
validate_every: 4_000_000
validation_deals: 10_000
