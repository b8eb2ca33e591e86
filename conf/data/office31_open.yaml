# @package _global_
defaults:
  - override /backbone: resnet50
  - override /augment: photos

data:
  _target_: uda_lightning.data.readers.photos.read_photos
  dataset: office31
  source: amazon
  target: webcam
  known: 10 # the classes shared with Caltech; the last 11 of the others are unknown
  metric: harmonic_mean
  holdout: 0.1 # share of the source kept for validation
