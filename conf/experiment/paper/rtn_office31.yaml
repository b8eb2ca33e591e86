# @package _global_
# Long et al., 2016. Published: 73.7 over the six tasks, 73.3 on amazon -> webcam.
defaults:
  - override /method: rtn
  - override /data: office31
  - override /backbone: alexnet
  - override /augment: photos

steps: 20000
method: {weight: 0.3, entropy_weight: 0.3, residual: true, ramp: [0, 0.1], batch_norm: joint}
backbone: {bottleneck: 256, dropout: 0.0}
data: {batch_size: 64, balance: none, holdout: 0}
optimizer: {name: sgd, lr: 0.01, nesterov: false, weight_decay: 5.0e-4, schedule: inverse}
