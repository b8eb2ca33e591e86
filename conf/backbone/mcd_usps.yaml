_target_: uda_lightning.nets.classic.McdUsps
size: 28
channels: 1
normalize: symmetric
norm: batch
