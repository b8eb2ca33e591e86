# @package _global_
defaults:
  - override /augment: photos

data:
  _target_: uda_lightning.data.readers.cifar_stl.read_cifar_stl
  source: cifar
  target: stl
  size: 32
  channels: 3
