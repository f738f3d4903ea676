# The shipped `planner` network for Russian.
algorithm: planner
game: russian
init: ppo
width: 64
layers: 2
steps: 2_050_000
envs: 512
batch_size: 256
epochs: 3
replay: 50_000
optimizer: soap
learning_rate: 4e-4
gae_lambda: 0.6
effort: 40
contrast: 500
validate_every: 2_050_000
validation_deals: 20_000
