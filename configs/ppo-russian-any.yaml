# The shipped `ppo` network for Russian, when any card may go to an empty column.
game: russian
empty_column: any
policy: hybrid
width: 32
layers: 2
batch_size: 1024
optimizer: soap
learning_rate: 0.003
entropy: 0.01
value_weight: 10
draws: 5
gae_lambda: 0.9
steps: 54_000_000
validate_every: 13_500_000
validation_deals: 30_000
