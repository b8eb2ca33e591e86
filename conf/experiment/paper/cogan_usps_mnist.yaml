# @package _global_
# Liu and Tuzel, 2016. Published: 89.1.
defaults:
  - override /method: cogan
  - override /data: usps_mnist
  - override /backbone: lenet
  - override /augment: none

steps: 10000
method: {weight: 0.01, task_weight: 10.0, width: 128}
data: {batch_size: 64, protocol: small}
optimizer: {name: adam, lr: 2.0e-4, momentum: 0.5, weight_decay: 5.0e-4, schedule: constant}
