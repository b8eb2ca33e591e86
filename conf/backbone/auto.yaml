_target_: uda_lightning.nets.compact.Compact
size: ${data.size}
channels: ${data.channels}
normalize: per_image
norm: batch
width: 32
dropout: 0.3
