# @package _global_
# DANN as Tzeng et al., 2017, compare with it. Published: 77.1.
defaults:
  - /experiment/paper/dann_svhn_mnist
  - _self_
  - override /data: mnist_usps
  - override /backbone: lenet

steps: 20000
method: {hidden: 100}
data: {protocol: small}
