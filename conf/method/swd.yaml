# @package _global_
method:
  _target_: uda_lightning.methods.swd.SWD
  weight: ${recipe:weight,1.0}
  generator_updates: ${recipe:generator_updates,4}
  projections: ${recipe:projections,128}
  logits: false # compare logits instead of probabilities

recipes:
  scratch: {steps: 2500, weight: 10.0}
  segmentation: {steps: 1000, generator_updates: 1, projections: 32, weight: 10.0}
