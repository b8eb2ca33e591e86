# @package _global_
# Bousmalis et al., 2016. Published: 93.1.
defaults:
  - /experiment/paper/dsn_svhn_mnist
  - _self_
  - override /data: synsigns_gtsrb
  - override /backbone: dann_signs
  - override /augment: none
