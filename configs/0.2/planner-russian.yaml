# The network of `planner-0.2` for Russian.
algorithm: planner
game: russian
init: ppo
width: 32
layers: 1
steps: 40_000
envs: 512
batch_size: 128
epochs: 2
learning_rate: 3e-4
gae_lambda: 0.6
effort: 30
contrast: 500
validation_deals: 100_000
