# @package _global_
method:
  _target_: uda_lightning.methods.jan.JAN
  weight: ${recipe:weight,1.0}
  ramp: [0.1, 0.4] # the shares of the run between which the weight rises from zero
  bandwidth: 1.69 # of the kernel on probabilities

recipes:
  scratch: {balance: classes}
  pretrained: {batch_norm: joint}
  frozen: {weight: 2.0}
