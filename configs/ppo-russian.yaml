# The shipped `ppo` network for Russian.
game: russian
policy: hybrid
width: 64
layers: 2
batch_size: 1024
optimizer: soap
learning_rate: 0.002
entropy: 0.01
value_weight: 10
draws: 5
gae_lambda: 0.9
steps: 36_000_000
validate_every: 9_000_000
validation_deals: 100_000
