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
  source_weight: 0.2 # what the source's loss fades to
  decay: 0.97 # of the teacher
  temperature: 0.5 # sharpens the teacher's labels
  threshold: 0.9 # while classes may be absent, a label counts only above this probability
  sure: 0.95 # a prediction counts towards its class's share above this one
  estimates: 5 # of the shares, evenly spaced
