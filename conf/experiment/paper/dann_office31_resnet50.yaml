# @package _global_
# Transfer-Learning-Library's recipe. Its mean of six tasks, at the best epoch: 86.1.
defaults:
  - override /method: dann
  - override /data: office31
  - override /backbone: resnet50

steps: 10000
data: {holdout: 0.0}
