# @package _global_
# Long et al., 2018, with Transfer-Learning-Library's recipe. Published mean of six tasks: 87.7.
defaults:
  - override /method: cdan
  - override /data: office31
  - override /backbone: resnet50

steps: 10000
data: {holdout: 0.0}
