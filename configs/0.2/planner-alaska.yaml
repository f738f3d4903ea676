# The network of `planner-0.2` for Alaska.
algorithm: planner
game: alaska
init: ppo
width: 32
layers: 1
steps: 20_000
envs: 64
batch_size: 128
epochs: 2
learning_rate: 3e-4
gae_lambda: 0.6
effort: 30
validation_deals: 2_000
