# @package _global_
# Saito et al., 2018. Published: 94.1.
defaults:
  - /experiment/paper/mcd_svhn_mnist
  - _self_
  - override /data: usps_mnist
  - override /backbone: mcd_usps
