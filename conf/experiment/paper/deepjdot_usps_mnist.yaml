# @package _global_
# Damodaran et al., 2018. Published: 96.4.
defaults:
  - /experiment/paper/deepjdot_mnist_usps
  - _self_
  - override /data: usps_mnist
