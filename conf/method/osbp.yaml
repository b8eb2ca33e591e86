# @package _global_
method:
  _target_: uda_lightning.methods.osbp.OSBP
  weight: ${recipe:weight,1.0}
  boundary: 0.5 # the probability of "unknown" that the head aims for on the target

recipes:
  scratch: {steps: 3000}
