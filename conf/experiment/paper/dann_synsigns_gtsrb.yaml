# @package _global_
# Ganin and Lempitsky, 2015. Published: 88.7.
defaults:
  - /experiment/paper/dann_svhn_mnist
  - _self_
  - override /data: synsigns_gtsrb
  - override /backbone: dann_signs
  - override /augment: none
