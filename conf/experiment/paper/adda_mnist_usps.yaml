# @package _global_
# Tzeng et al., 2017. Published: 89.4.
defaults:
  - /experiment/paper/adda_svhn_mnist
  - _self_
  - override /data: mnist_usps

data: {protocol: small}
