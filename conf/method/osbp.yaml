# @package _global_
method:
  _target_: uda_lightning.methods.osbp.OSBP
  weight: ${recipe:weight,1.0}
  boundary: ${recipe:boundary,0.5} # the probability of "unknown" that the head aims for on the target

recipes:
  # At the paper's 1 and 0.5, or in a longer run, the encoder draws almost every digit into a known class.
  scratch: {steps: 1000, weight: 4.0, boundary: 0.85}
