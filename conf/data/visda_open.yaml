# @package _global_
defaults:
  - override /backbone: resnet101
  - override /augment: photos

data:
  _target_: uda_lightning.data.readers.photos.read_photos
  dataset: visda_open
  source: train
  target: validation
  metric: harmonic_mean
  holdout: 0.1 # share of the source kept for validation
