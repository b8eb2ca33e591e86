# @package _global_
defaults:
  - override /backbone: auto

method:
  _target_: uda_lightning.methods.auto.Auto
  weight: 1.0
  source_share: 0.25
  threshold: 0.9
  sure: 0.95
  estimates: 1
  cap: 100.0
  sharpen: 0.0
  spread: 0.0
  hard: true
