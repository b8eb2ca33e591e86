# @package _global_
# Rozantsev et al., 2016. Published: 67.3.
# Images are standardised where the paper scales them to unit length. The length and the batch size are ours.
defaults:
  - override /method: two_stream
  - override /data: usps_mnist
  - override /backbone: lenet
  - override /augment: none

steps: 4000
method: {weight: 1.0, coupling: 1.0, untied: null}
backbone: {size: 16, normalize: per_image}
data: {protocol: small, batch_size: 64, balance: none}
optimizer: {name: adadelta, lr: 1.0, weight_decay: 0.0, schedule: constant}
