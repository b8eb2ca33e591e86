# @package _global_
defaults:
  - override /backbone: resnet50
  - override /augment: photos

data:
  _target_: uda_lightning.data.readers.photos.read_photos
  dataset: office_home
  source: null # every domain but the target
  target: clipart # art, clipart, product or real_world
  holdout: 0.1 # share of the source kept for validation
