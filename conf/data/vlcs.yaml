# @package _global_
defaults:
  - override /backbone: resnet18
  - override /augment: photos

data:
  _target_: uda_lightning.data.readers.photos.read_photos
  dataset: vlcs
  source: null # every domain but the target
  target: pascal # caltech, labelme, pascal or sun
  holdout: 0.1 # share of the source kept for validation
