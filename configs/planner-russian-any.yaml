# The shipped `planner` network for Russian, when any card may go to an empty column.
algorithm: planner
game: russian
empty_column: any
init: ppo
width: 32
layers: 1
steps: 40_000
envs: 128
batch_size: 128
epochs: 2
learning_rate: 3e-4
gae_lambda: 0.6
effort: 30
contrast: 150
validation_deals: 5_000
