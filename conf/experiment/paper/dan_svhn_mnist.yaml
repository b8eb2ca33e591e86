# @package _global_
# Long et al., 2015. Published by later papers: 71.1.
# DAN's own paper has no digit set-up, so the network and the optimizer are those of the MCD paper.
defaults:
  - override /method: dan
  - override /data: svhn_mnist
  - override /backbone: mcd_svhn
  - override /augment: none

steps: 20000
method: {weight: 1.0, ramp: [0, 0], layers: [features, logits], batch_norm: mixed}
data: {batch_size: 128, balance: none}
optimizer: {name: adam, lr: 2.0e-4, weight_decay: 5.0e-4, schedule: constant}
