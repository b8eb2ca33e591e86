# @package _global_
defaults:
  - override /backbone: resnet18
  - override /augment: photos

data:
  _target_: uda_lightning.data.readers.photos.read_photos
  dataset: pacs
  source: null # every domain but the target
  target: sketch # art_painting, cartoon, photo or sketch
  holdout: 0.1 # share of the source kept for validation
