# @package _global_
method:
  _target_: uda_lightning.methods.shot.SHOT
  start: null # a finished run to adapt, with no source data; all the steps then go to the target
  weight: 1.0 # of information maximisation
  label_weight: ${recipe:label_weight,0.3}
  relabellings: ${recipe:relabellings,15}
  encoder_rate: ${recipe:encoder_rate,1.0} # multiple of optimizer.lr on the target
  source_share: 0.5

recipes:
  scratch: {steps: 4000, label_weight: 0.1, relabellings: 5}
