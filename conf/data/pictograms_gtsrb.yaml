defaults:
  - override /augment: signs

_target_: uda_lightning.data.readers.signs.read_signs
source: pictograms
size: 40
channels: 3
