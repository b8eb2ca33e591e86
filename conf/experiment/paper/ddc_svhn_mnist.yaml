# @package _global_
# Tzeng et al., 2014, on the LeNet of the ADDA paper's comparison. Published there: 68.1.
# The length and the optimizer are those of ADDA's source stage.
defaults:
  - override /method: ddc
  - override /data: svhn_mnist
  - override /backbone: lenet
  - override /augment: none

steps: 10000
method: {weight: 0.25, ramp: [0, 0], layers: [features]}
data: {batch_size: 128, balance: none}
optimizer: {name: adam, lr: 1.0e-3, weight_decay: 2.5e-5, schedule: constant}
