# @package _global_
# Ganin and Lempitsky, 2015. Published: 73.9.
defaults:
  - override /method: dann
  - override /data: svhn_mnist
  - override /backbone: dann_svhn
  - override /augment: none

steps: 50000
method: {weight: 1.0, hidden: 1024}
data: {batch_size: 64}
optimizer: {name: sgd, lr: 0.01, weight_decay: 0.0, schedule: inverse}
