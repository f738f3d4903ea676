# The shipped `ppo` network for Russian.
game: russian
steps: 20_000_000
validate_every: 4_000_000
validation_deals: 100_000
