# @package _global_
method:
  _target_: uda_lightning.methods.ddc.DDC
  weight: ${recipe:weight,0.25}
  ramp: [0.1, 0.4] # the shares of the run between which the weight rises from zero
  layers: [features] # any of features, logits and probabilities

recipes:
  scratch: {balance: classes}
