# @package _global_
# Ganin and Lempitsky, 2015. Published for amazon -> webcam: 73.0.
defaults:
  - override /method: dann
  - override /data: office31
  - override /backbone: alexnet

steps: 10000
method: {weight: 0.1, hidden: 1024}
data: {batch_size: 64, holdout: 0.0}
optimizer: {name: sgd, lr: 0.01, nesterov: false, weight_decay: 5.0e-4, schedule: inverse}
