# @package _global_
# Xu, Li and Guo. Published accuracy on the hard images, before and after: 42.7 and 44.2.
defaults:
  - /experiment/paper/adda_svhn_mnist
  - _self_
  - override /method: stepwise

steps: 22000
method: {retrain_share: 0.1, retrain_rate: 0.2}
