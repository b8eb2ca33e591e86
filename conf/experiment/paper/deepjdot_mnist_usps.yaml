# @package _global_
# Damodaran et al., 2018. Published: 95.7.
defaults:
  - /experiment/paper/deepjdot_svhn_mnist
  - _self_
  - override /data: mnist_usps

data: {channels: 1}
