# @package _global_
# Lee et al., 2019, on MCD's networks and settings. Published: 97.1.
defaults:
  - /experiment/paper/mcd_usps_mnist
  - _self_
  - override /method: swd
