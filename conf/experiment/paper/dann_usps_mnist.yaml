# @package _global_
# DANN as Tzeng et al., 2017, compare with it. Published: 73.0.
defaults:
  - /experiment/paper/dann_mnist_usps
  - _self_
  - override /data: usps_mnist
