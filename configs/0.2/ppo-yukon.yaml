# The network of `ppo-0.2` for Yukon.
game: yukon
policy: hybrid
width: 32
layers: 1
batch_size: 512
entropy: 0.01
value_weight: 10
draws: 5
steps: 16_000_000
validate_every: 8_000_000
validation_deals: 10_000
