# @package _global_
# Sun and Saenko, 2016. Published: 72.1 over the six tasks, 66.4 on amazon -> webcam.
# The weight is the authors' for amazon -> webcam. They use 0.05 for amazon -> dslr, 0.001 for dslr -> amazon,
# 0.0007 for webcam -> amazon and 0.0001 between dslr and webcam. Cosine decay stands in for their steps of 0.1.
defaults:
  - override /method: coral
  - override /data: office31
  - override /backbone: alexnet
  - override /augment: photos

steps: 2000
method: {weight: 0.8, ramp: [0, 0], layers: [logits]}
backbone: {bottleneck: 0, dropout: 0.0}
data: {batch_size: 128, balance: none, holdout: 0}
optimizer: {name: sgd, lr: 0.01, nesterov: false, weight_decay: 5.0e-4, schedule: cosine}
