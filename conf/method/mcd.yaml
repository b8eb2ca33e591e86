# @package _global_
method:
  _target_: uda_lightning.methods.mcd.MCD
  weight: ${recipe:weight,1.0}
  generator_updates: ${recipe:generator_updates,4}

recipes:
  scratch: {steps: 4000, batch_size: 128}
  segmentation: {steps: 1000, generator_updates: 2}
