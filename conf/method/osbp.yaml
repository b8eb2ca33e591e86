# @package _global_
method:
  _target_: uda_lightning.methods.osbp.OSBP
  weight: ${recipe:weight,1.0}
  boundary: ${recipe:boundary,0.5} # the probability of "unknown" that the head aims for on the target
  # The target's own statistics would shift its known classes by whatever the unknown ones look like.
  batch_norm: joint

recipes:
  scratch: {steps: 1000}
  # Under Adam, the head and the small encoder swing between rejecting every image and none.
  frozen: {optimizer: sgd, lr: 3.0e-3, boundary: 0.35}
