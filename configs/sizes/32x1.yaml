# One size in the study of scale: two hours on one core of an AMD EPYC with AVX-512.
game: alaska
policy: hybrid
width: 32
layers: 1
batch_size: 1024
optimizer: soap
learning_rate: 0.003
entropy: 0.01
value_weight: 10
draws: 5
gae_lambda: 0.9
steps: 120_000_000
validate_every: 15_000_000
validation_deals: 10_000
closing: none
