# @package _global_
# Lee et al., 2019, on MCD's networks and settings. Published: 76.4.
defaults:
  - /experiment/paper/mcd_visda
  - _self_
  - override /method: swd
