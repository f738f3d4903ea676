# The shipped `ppo` network for Alaska.
game: alaska
steps: 9_000_000
validate_every: 3_000_000
validation_deals: 10_000
