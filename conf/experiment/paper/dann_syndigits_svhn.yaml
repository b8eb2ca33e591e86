# @package _global_
# Ganin and Lempitsky, 2015. Published: 91.1.
defaults:
  - /experiment/paper/dann_svhn_mnist
  - _self_
  - override /data: syndigits_svhn
