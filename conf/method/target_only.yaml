# @package _global_
method:
  _target_: uda_lightning.methods.target_only.TargetOnly
