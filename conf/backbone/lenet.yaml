_target_: uda_lightning.nets.classic.LeNet
size: 28
channels: ${data.channels}
normalize: unit
norm: batch
dropout: 0.0
