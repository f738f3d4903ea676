game: alaska
policy: flat
steps: 1_000_000
learning_rate: 1e-3
validate_every: 200_000
validation_deals: 500
