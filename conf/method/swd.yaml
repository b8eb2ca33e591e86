# @package _global_
method:
  _target_: uda_lightning.methods.swd.SWD
  weight: ${recipe:weight,1.0}
  generator_updates: 4
  projections: 128
  logits: false # compare logits instead of probabilities

recipes:
  scratch: {steps: 4000, batch_size: 128}
