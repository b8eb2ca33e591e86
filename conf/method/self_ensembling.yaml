# @package _global_
method:
  _target_: uda_lightning.methods.self_ensembling.SelfEnsembling
  weight: ${recipe:weight,10.0}
  balance_weight: ${recipe:balance_weight,0.005} # relative to the consistency loss
  threshold: ${recipe:threshold,0.968}
  decay: ${recipe:decay,0.99}

recipes:
  scratch: {steps: 3000, weight: 20.0, balance_weight: 0.02, threshold: 0.8, decay: 0.98}
  frozen: {weight: 20.0, threshold: 0.8, decay: 0.95}
  pretrained: {threshold: 0.9}
  segmentation: {steps: 1000, balance_weight: 0.0, threshold: 0.8, decay: 0.98}
