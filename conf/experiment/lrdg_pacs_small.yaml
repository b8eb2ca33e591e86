# @package _global_
# LRDG at a size that a CPU can train. Add method=source_only for ERM at the same settings.
defaults:
  - override /method: lrdg
  - override /data: pacs
  - override /backbone: resnet18
  - override /augment: generalization

steps: 1000
validations: 5
select: source_validation
data: {batch_size: 48, balance: domains}
backbone: {size: 96, crop: 1.0}
optimizer: {lr: 0.02, weight_decay: 1.0e-4, schedule: cosine, warmup: 0.05}

# Here rather than under `method`, which would refuse them for source_only.
recipes:
  pretrained:
    {unet_width: 8, unet_depth: 2, unet_rate: 0.3, weight: 0.3, reconstruction_weight: 1.0, specialist_share: 0.1}
