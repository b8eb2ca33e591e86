# @package _global_
method:
  _target_: uda_lightning.methods.adamatch.AdaMatch
  weight: 1.0
  warmup: 0.5 # share of the run over which the weight rises
  threshold: 0.9 # times the mean confidence on the source
  decay: 0.9 # of the moving class shares; 0 uses each batch's own

recipes:
  scratch: {steps: 2000, batch_size: 32, balance: classes, batch_norm: joint}
  pretrained: {batch_norm: joint, lr: 0.003}
  frozen: {batch_norm: joint}
