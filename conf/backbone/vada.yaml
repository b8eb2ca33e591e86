_target_: uda_lightning.nets.consistency_papers.Vada
size: 32
channels: 3
normalize: per_image
norm: batch
