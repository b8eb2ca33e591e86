# @package _global_
# Zellinger et al., 2017. Published: 77.0 on amazon -> webcam.
# Batches of 512 stand in for the whole target set. The length is ours.
defaults:
  - override /method: cmd
  - override /data: office31
  - override /backbone: timm
  - override /augment: none

steps: 1000
method: {weight: 1.0, ramp: [0, 0], hidden: 256, moments: 5, batch_norm: joint}
backbone: {model: vgg16.tv_in1k, frozen: true, dropout: 0.8}
data: {batch_size: 512, balance: classes, holdout: 0}
optimizer: {name: adadelta, lr: 1.0, weight_decay: 0.0, schedule: constant}
