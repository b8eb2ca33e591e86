# @package _global_
# Li et al., 2016. Published: 77.2 over the six tasks, 75.4 on amazon -> webcam.
# timm has no Inception-BN, the paper's network, so ResNet-50 stands in.
defaults:
  - override /method: adabn_coral
  - override /data: office31
  - override /backbone: resnet50
  - override /augment: photos

data: {holdout: 0}
