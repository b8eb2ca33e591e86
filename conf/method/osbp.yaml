# @package _global_
method:
  _target_: uda_lightning.methods.osbp.OSBP
  weight: ${recipe:weight,1.0}
  boundary: ${recipe:boundary,0.5} # the probability of "unknown" that the head aims for on the target

recipes:
  # At the paper's 1 and 0.5, a short run on digits rejects almost nothing.
  scratch: {steps: 3000, weight: 4.0, boundary: 0.7}
