# @package _global_
# Hoffman et al., 2018. Published: 95.6. The shares are epochs of MNIST.
defaults:
  - override /method: cycada
  - override /data: mnist_usps
  - override /backbone: lenet
  - override /augment: none

steps: 360000
method:
  cycle_weight: 1.0
  semantic_weight: 1.0
  feature_weight: 1.0
  width: 64
  blocks: 6
  skip: false
  on_logits: true
  translator_lr: 2.0e-4
  feature_rate: 0.1
  shares: {source: 100, pixels: 200, task: 100, features: 200}
data: {batch_size: 100}
backbone: {dropout: 0.5, normalize: symmetric}
optimizer: {name: adam, lr: 1.0e-4, weight_decay: 0.0, schedule: constant}
