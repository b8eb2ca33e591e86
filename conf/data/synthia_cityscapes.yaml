# @package _global_
defaults:
  - override /backbone: deeplab_resnet101
  - override /augment: streets

data:
  _target_: uda_lightning.data.readers.streets.read_synthia_cityscapes
  task: segmentation
  metric: miou
  size: [512, 1024]
  classes: 16 # or 13, without wall, fence and pole

steps: 40000
