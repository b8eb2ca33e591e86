# @package _global_
method:
  _target_: uda_lightning.methods.finetune.Finetune
  shots: 5 # target labels per class
  weight: 1.0
  source_share: 0.8

recipes:
  scratch: {steps: 2500}
