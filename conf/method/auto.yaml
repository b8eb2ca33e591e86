# @package _global_
# On frozen features and for segmentation, another method takes this one's place: see docs/your-images.md.
defaults:
  - override /backbone: auto

method:
  _target_: uda_lightning.methods.auto.Auto
  # A target's own statistics would confuse its class shares with its style.
  batch_norm: joint
  weight: 1.0
  source_share: 0.2
  threshold: 0.9 # a pseudo-label counts above this probability
  sure: 0.95 # a prediction counts towards its class's share above this one
  estimates: 3 # of the shares, evenly spaced
