# @package _global_
defaults:
  - override /backbone: fpn_resnet18
  - override /augment: streets

data:
  _target_: uda_lightning.data.readers.mask_folders.read_mask_folders
  task: segmentation
  metric: miou
  size: [288, 384] # the frame that images are resized to
  source: ??? # a folder that holds images/ and masks/, or just the images
  source_masks: null
  target: ???
  target_masks: null # for scoring only
  classes: null # [road,car] or {road:7,car:'#00008e'}; by default, whatever the source's masks hold
  class_table: null # the same, from a file
  ignore: null # ids, colours or class names; by default 255 and a class called void
  holdout: 0.1 # share of the source kept for validation
  paths: [source, source_masks, target, target_masks, class_table]
