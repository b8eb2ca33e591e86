# @package _global_
# Xu, Li and Guo. Published accuracy on the hard images, before and after: 39.7 and 41.0.
defaults:
  - /experiment/paper/stepwise_svhn_mnist
  - _self_
  - override /data: cifar_stl
  - override /augment: none

backbone: {size: 32}
