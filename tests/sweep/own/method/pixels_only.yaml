# @package _global_
method:
  _target_: mishaps.PixelsOnly
  kind: none
