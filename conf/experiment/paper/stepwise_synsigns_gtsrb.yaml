# @package _global_
# Xu, Li and Guo. Published accuracy on the hard images, before and after: 48.7 and 62.8.
defaults:
  - /experiment/paper/stepwise_svhn_mnist
  - _self_
  - override /data: synsigns_gtsrb
  - override /augment: none

backbone: {size: 40}
