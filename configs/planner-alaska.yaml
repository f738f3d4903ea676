# The shipped `planner` network for Alaska.
# Its budget is a time, and changed during its run, so this will not give the same bits.
algorithm: planner
game: alaska
init: ppo
width: 64
layers: 2
minutes: 121
threads: 2
envs: 64
batch_size: 256
epochs: 3
replay: 50_000
optimizer: soap
learning_rate: 4e-4
gae_lambda: 0.6
effort: 40
validate_every: 960_000
validation_deals: 2_000
