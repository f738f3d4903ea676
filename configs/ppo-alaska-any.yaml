# The shipped `ppo` network for Alaska, when any card may go to an empty column.
game: alaska
empty_column: any
policy: hybrid
width: 32
layers: 1
batch_size: 512
entropy: 0.01
value_weight: 10
draws: 5
gamma: 0.99
steps: 5_000_000
validate_every: 5_000_000
validation_deals: 5_000
