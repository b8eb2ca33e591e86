# @package _global_
# Bousmalis et al., 2016. Published: 91.2.
defaults:
  - /experiment/paper/dsn_svhn_mnist
  - _self_
  - override /data: syndigits_svhn
