_target_: uda_lightning.nets.plain.DeepJdotNet
size: 32
channels: ${data.channels}
normalize: unit
norm: batch
