# @package _global_
method:
  _target_: uda_lightning.methods.source_only.SourceOnly
