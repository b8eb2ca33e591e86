# @package _global_
# Lee et al., 2019, on MCD's networks and settings. Published: 98.9.
defaults:
  - /experiment/paper/mcd_svhn_mnist
  - _self_
  - override /method: swd
