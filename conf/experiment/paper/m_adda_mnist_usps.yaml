# @package _global_
# Laradji and Babanezhad, 2018. Their released checkpoint: 98.1.
defaults:
  - /experiment/paper/m_adda_usps_mnist
  - _self_
  - override /data: mnist_usps

steps: 275000
method: {source_share: 0.68}
