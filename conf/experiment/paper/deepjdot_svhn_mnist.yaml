# @package _global_
# Damodaran et al., 2018, as in their code. Published: 96.7.
defaults:
  - override /method: deepjdot
  - override /data: svhn_mnist
  - override /backbone: deepjdot
  - override /augment: none

steps: 16500
method: {weight: 1.0e-3, label_weight: 1.0e-4, source_share: 0.091, rate: 0.5}
data: {batch_size: 500, balance: classes, channels: 3}
optimizer: {name: adam, lr: 2.0e-4, weight_decay: 0.0, schedule: linear_tail}
