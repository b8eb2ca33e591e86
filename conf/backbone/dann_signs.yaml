_target_: uda_lightning.nets.plain.DannSigns
size: 40
channels: 3
normalize: symmetric
norm: batch
