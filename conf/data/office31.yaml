# @package _global_
defaults:
  - override /backbone: resnet50
  - override /augment: photos

data:
  _target_: uda_lightning.data.readers.photos.read_photos
  dataset: office31
  source: amazon # amazon, dslr or webcam
  target: webcam
  holdout: 0.1 # share of the source kept for validation
