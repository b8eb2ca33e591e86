_target_: uda_lightning.nets.classic.DTN
size: 32
channels: 3
normalize: symmetric
norm: batch
