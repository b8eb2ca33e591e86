# @package _global_
# Saito et al., 2018. Published: 96.5.
defaults:
  - /experiment/paper/mcd_svhn_mnist
  - _self_
  - override /data: mnist_usps
  - override /backbone: mcd_usps
