# @package _global_
method:
  _target_: uda_lightning.methods.adabn_coral.AdaBNCORAL
  ridge: 1.0 # added to both covariances, as a multiple of the mean variance
  # The run's steps are divided in these proportions.
  source_share: 20
  statistics_share: 1
  refit_share: 4

# The source stage is as long as a source_only run.
recipes:
  scratch: {steps: 2500}
  pretrained: {steps: 2500}
  frozen: {steps: 625}
