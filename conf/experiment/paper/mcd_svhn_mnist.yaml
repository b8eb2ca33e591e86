# @package _global_
# Saito et al., 2018. Published: 96.2.
defaults:
  - override /method: mcd
  - override /data: svhn_mnist
  - override /backbone: mcd_svhn
  - override /augment: none

steps: 20000
method: {batch_norm: mixed}
data: {batch_size: 128}
optimizer: {name: adam, lr: 2.0e-4, weight_decay: 5.0e-4, schedule: constant}
