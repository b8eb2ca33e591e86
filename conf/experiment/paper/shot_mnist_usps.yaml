# @package _global_
# Liang et al., 2020: 15 epochs of the target. Published: 97.9.
defaults:
  - override /method: shot
  - override /data: mnist_usps
  - override /backbone: lenet
  - override /augment: none

steps: 15800
method: {label_weight: 0.1, relabellings: 15, encoder_rate: 1.0, source_share: 0.89}
data: {batch_size: 64}
backbone: {dropout: 0.5, normalize: symmetric}
optimizer: {name: sgd, lr: 0.01, nesterov: true, weight_decay: 1.0e-3, schedule: inverse}
