# @package _global_
# Shu et al., 2018. Published: 76.5. A cosine schedule stands in for the paper's weight averaging.
defaults:
  - override /method: dirt_t
  - override /data: mnist_svhn
  - override /backbone: vada
  - override /augment: none

steps: 160000
method:
  weight: 0.01
  warmup: 0.0
  source_weight: 1.0
  domain_weight: 0.01
  radius: 0.063 # 3.5, over the norm of a standardised image
  vada_share: 0.5
  teacher_weight: 1.0
  teachers: 16
  refine_rate: 1.0
  batch_norm: separate
data: {batch_size: 64}
optimizer: {name: adam, lr: 1.0e-3, momentum: 0.5, weight_decay: 0.0, schedule: cosine}
augment: {source: {invert: 0.0}}
