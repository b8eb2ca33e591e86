# @package _global_
defaults:
  - adda
  - _self_

method:
  _target_: uda_lightning.methods.stepwise.Stepwise
  weight: 0.5 # of the adversarial loss while retraining
  # An easy image's top probability passes the first, and leads the next probability by more than the second.
  thresholds: ${recipe:thresholds}
  opponents: source_target # what the discriminator tells apart while retraining; or easy_hard
  retrain_share: 0.25 # steps of retraining for each step of ADDA's two stages
  retrain_rate: ${recipe:retrain_rate,0.25} # multiple of optimizer.lr

recipes:
  scratch: {steps: 5000, thresholds: [0.99, 0.97]}
  pretrained: {steps: 2500, thresholds: [0.99, 0.97], retrain_rate: 0.1}
  # A head on frozen features is seldom that sure, and the few easy images would miss whole classes.
  frozen: {steps: 625, thresholds: [0.6, 0.4], retrain_rate: 0.1}
