# @package _global_
method:
  _target_: uda_lightning.methods.dacs.DACS
  weight: 1.0
  threshold: 0.7 # pseudo-labels count by the share of pixels that are this confident
  decay: 0.99 # of the teacher
  source_share: 0.2
  match_colours: true # source images take on the colours of target images

recipes:
  segmentation: {steps: 2000}
