# @package _global_
# Saito et al., 2018. Published: 94.4.
defaults:
  - /experiment/paper/mcd_svhn_mnist
  - _self_
  - override /data: synsigns_gtsrb
  - override /backbone: mcd_signs
  - override /augment: none
