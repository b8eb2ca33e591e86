# @package _global_
# Lee et al., 2019, on MCD's networks and settings. Published: 98.1.
defaults:
  - /experiment/paper/mcd_mnist_usps
  - _self_
  - override /method: swd
