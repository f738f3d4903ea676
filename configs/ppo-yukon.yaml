# The shipped `ppo` network for Yukon.
game: yukon
steps: 6_000_000
validate_every: 2_000_000
validation_deals: 10_000
