# The network of `ppo-0.2` for Russian.
game: russian
policy: hybrid
width: 32
layers: 1
batch_size: 512
entropy: 0.01
value_weight: 10
draws: 5
steps: 8_000_000
validate_every: 8_000_000
validation_deals: 100_000
