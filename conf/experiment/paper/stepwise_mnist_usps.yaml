# @package _global_
# Xu, Li and Guo. Published accuracy on the hard images, before and after: 54.6 and 64.7.
defaults:
  - /experiment/paper/stepwise_svhn_mnist
  - _self_
  - override /data: mnist_usps

data: {protocol: small}
