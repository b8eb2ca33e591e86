_target_: uda_lightning.nets.plain.DannSvhn
size: 32
channels: 3
normalize: symmetric
norm: batch
