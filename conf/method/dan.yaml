# @package _global_
method:
  _target_: uda_lightning.methods.dan.DAN
  weight: ${recipe:weight,1.0}
  ramp: [0.1, 0.4] # the shares of the run between which the weight rises from zero
  layers: [features, logits] # any of features, logits and probabilities

recipes:
  scratch: {balance: classes}
