# @package _global_
# Saito et al., 2018. Published: 37.3 mIoU, with a DRN-105, which timm lacks; this has a dilated ResNet-101.
# The paper takes 50,000 steps on one image of each domain.
defaults:
  - override /method: mcd
  - override /data: synthia_cityscapes
  - override /backbone: deeplab_resnet101
  - override /augment: none

steps: 25000
validations: 10
method: {batch_norm: mixed, weight: 1.0, generator_updates: 3}
backbone: {lr_scale: 1.0}
data: {batch_size: 2, balance: none}
optimizer: {name: sgd, lr: 1.0e-3, weight_decay: 2.0e-5, schedule: constant, warmup: 0.0}
