# @package _global_
# Zhang et al., 2019, with Transfer-Learning-Library's recipe. Published mean of six tasks: 88.9.
defaults:
  - override /method: mdd
  - override /data: office31
  - override /backbone: resnet50

steps: 10000
data: {holdout: 0.0}
backbone: {bottleneck: 1024}
