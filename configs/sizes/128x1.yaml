# One size in the study of scale: two hours on one core of an AMD EPYC with AVX-512.
# The kept network's run had a budget of 13,600,000 for its first 7,800,000 steps.
game: alaska
policy: hybrid
width: 128
layers: 1
batch_size: 1024
optimizer: soap
learning_rate: 0.0015
entropy: 0.01
value_weight: 10
draws: 5
gae_lambda: 0.9
steps: 14_500_000
validate_every: 1_700_000
validation_deals: 10_000
closing: none
