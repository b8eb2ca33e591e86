# @package _global_
# Tzeng et al., 2017. Published: 90.1.
defaults:
  - /experiment/paper/adda_mnist_usps
  - _self_
  - override /data: usps_mnist
