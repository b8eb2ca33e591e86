# @package _global_
# Xu, Li and Guo. Published accuracy on the hard images, before and after: 52.2 and 57.4.
defaults:
  - /experiment/paper/stepwise_mnist_usps
  - _self_
  - override /data: usps_mnist
