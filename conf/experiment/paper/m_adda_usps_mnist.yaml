# @package _global_
# Laradji and Babanezhad, 2018. Their released checkpoint: 98.3.
defaults:
  - override /method: m_adda
  - override /data: usps_mnist
  - override /backbone: lenet
  - override /augment: none

steps: 110000
method:
  {source_share: 0.2, encoder_rate: 1.0, discriminator_rate: 1.0, magnet_weight: 1.0, magnet_moves_encoder: false,
   references: 1000, neighbours: 1}
backbone: {normalize: symmetric}
data: {batch_size: 64}
optimizer: {name: adam, lr: 1.0e-4, momentum: 0.5, weight_decay: 0.0, schedule: constant}
