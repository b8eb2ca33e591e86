# @package _global_
# Saito et al., 2018. Published: 71.9. The recipe is Transfer-Learning-Library's.
defaults:
  - override /method: mcd
  - override /data: visda
  - override /backbone: resnet101
  - override /augment: none

steps: 10000
method: {weight: 1.0, batch_norm: joint}
backbone: {bottleneck: 1024}
data: {batch_size: 32}
optimizer: {name: sgd, lr: 1.0e-3, weight_decay: 5.0e-4, schedule: constant}
