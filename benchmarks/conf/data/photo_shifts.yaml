# @package _global_
defaults:
  - override /backbone: dinov2_small
  - override /augment: photos

data:
  _target_: benchmarks.shifts.read_photo_shifts
  dataset: office31
  source: amazon
  target: webcam
  case: plain # or skewed (50:1), missing (half the classes), tiny (100 images), unshifted (half the source as target)
  draw: ${seed}

backbone: {frozen: true}
