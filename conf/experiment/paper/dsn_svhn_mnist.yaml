# @package _global_
# Bousmalis et al., 2016. Published: 82.7.
defaults:
  - override /method: dsn
  - override /data: svhn_mnist
  - override /backbone: dann_svhn
  - override /augment: none

steps: 50000
method: {weight: 0.25, hidden: 100, source_share: 0.2}
data: {batch_size: 32}
optimizer: {name: sgd, lr: 0.01, weight_decay: 0.0, schedule: constant}
