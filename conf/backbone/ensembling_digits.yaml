_target_: uda_lightning.nets.consistency_papers.EnsemblingDigits
size: 28
channels: 1
normalize: per_image
norm: batch
