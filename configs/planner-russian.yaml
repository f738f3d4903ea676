# The shipped `planner` network for Russian.
algorithm: planner
game: russian
steps: 1_600_000
envs: 512
batch_size: 256
epochs: 1
learning_rate: 2e-3
gae_lambda: 0.6
effort: 60
contrast: 500
validate_every: 800_000
validation_deals: 100_000
