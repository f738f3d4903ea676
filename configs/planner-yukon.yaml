# The shipped `planner` network for Yukon.
# Its run had a budget of 760,000 for the first part, so this will not give the same bits.
algorithm: planner
game: yukon
init: ppo
width: 64
layers: 2
steps: 810_000
envs: 64
batch_size: 256
epochs: 3
replay: 50_000
optimizer: soap
learning_rate: 4e-4
gae_lambda: 0.6
effort: 40
validate_every: 760_000
validation_deals: 2_000
