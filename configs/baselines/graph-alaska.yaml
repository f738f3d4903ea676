game: alaska
policy: graph
steps: 1_000_000
validate_every: 200_000
validation_deals: 500
