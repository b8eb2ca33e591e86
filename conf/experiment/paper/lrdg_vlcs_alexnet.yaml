# @package _global_
# Ding et al., 2022. Sweep data.target for the four hold-outs; add method=source_only for ERM.
defaults:
  - override /method: lrdg
  - override /data: vlcs
  - override /backbone: alexnet
  - override /augment: generalization

steps: 200000
validations: 100
select: source_validation
data: {batch_size: 30, balance: domains}
backbone: {crop: 1.0, bottleneck: 0, lr_scale: 1.0}
optimizer: {name: sgd, lr: 1.0e-3, nesterov: true, weight_decay: 1.0e-4, schedule: cosine, warmup: 0.1}

recipes:
  pretrained:
    {weight: 0.01, reconstruction_weight: 0.1, specialist_share: 0.1, unet_width: 64, unet_depth: 4, unet_rate: 1.0, residual: false}
