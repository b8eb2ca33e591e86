_target_: uda_lightning.nets.classic.McdSigns
size: 40
channels: 3
normalize: symmetric
norm: batch
