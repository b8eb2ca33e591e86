# @package _global_
defaults:
  - override /backbone: fpn_resnet18
  - override /augment: streets

data:
  _target_: uda_lightning.data.readers.streets.read_idda_camvid
  task: segmentation
  metric: miou
  size: [192, 256]

backbone:
  window: [192, 128] # half the work of whole frames, and the sky stays at the top
