# @package _global_
# Liang et al., 2020: 15 epochs of the target. Published: 98.0.
defaults:
  - override /method: shot
  - override /data: usps_mnist
  - override /backbone: lenet
  - override /augment: none

steps: 28000
method: {label_weight: 0.1, relabellings: 15, encoder_rate: 1.0, source_share: 0.5}
data: {batch_size: 64}
backbone: {dropout: 0.5, normalize: symmetric}
optimizer: {name: sgd, lr: 0.01, nesterov: true, weight_decay: 1.0e-3, schedule: inverse}
