# @package _global_
method:
  _target_: uda_lightning.methods.self_ensembling.SelfEnsembling
  weight: ${recipe:weight,10.0}
  balance_weight: ${recipe:balance_weight,0.005} # relative to the consistency loss
  threshold: ${recipe:threshold,0.968}
  decay: ${recipe:decay,0.99}

recipes:
  scratch: {steps: 6000}
  segmentation: {balance_weight: 0.0}
