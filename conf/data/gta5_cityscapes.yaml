# @package _global_
defaults:
  - override /backbone: deeplab_resnet101
  - override /augment: streets

data:
  _target_: uda_lightning.data.readers.streets.read_gta5_cityscapes
  task: segmentation
  metric: miou
  size: [512, 1024]

steps: 40000
