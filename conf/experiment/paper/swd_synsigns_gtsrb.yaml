# @package _global_
# Lee et al., 2019, on MCD's networks and settings. Published: 98.6.
defaults:
  - /experiment/paper/mcd_synsigns_gtsrb
  - _self_
  - override /method: swd
