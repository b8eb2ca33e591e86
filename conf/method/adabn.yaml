# @package _global_
method:
  _target_: uda_lightning.methods.adabn.AdaBN
  # The run's steps are divided in these proportions.
  source_share: 20
  statistics_share: 1

# The source stage is as long as a source_only run.
recipes:
  scratch: {steps: 2100}
  pretrained: {steps: 2100}
  frozen: {steps: 525}
  segmentation: {steps: 1575}
