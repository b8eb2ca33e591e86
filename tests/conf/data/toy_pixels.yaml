# @package _global_
defaults:
  - override /augment: streets

data:
  _target_: toy_pixels.read_toy_pixels
  task: segmentation
  metric: miou
  size: [16, 24]
  batch_size: 4
  shuffle_target_labels: false
