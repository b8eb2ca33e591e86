# @package _global_
defaults:
  - override /augment: signs

data:
  _target_: uda_lightning.data.readers.signs.read_signs
  source: pictograms
  size: 40
  channels: 3
