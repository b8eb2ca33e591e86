# @package _global_
# Tzeng et al., 2017, as in their code. Published: 76.0.
defaults:
  - override /method: adda
  - override /data: svhn_mnist
  - override /backbone: lenet
  - override /augment: none

steps: 20000
method: {logits: true, hidden: 500, source_share: 0.5, encoder_rate: 0.2, discriminator_rate: 0.2}
data: {batch_size: 128}
optimizer: {name: adam, lr: 1.0e-3, weight_decay: 2.5e-5, schedule: constant}
