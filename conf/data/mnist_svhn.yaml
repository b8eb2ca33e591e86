# @package _global_
data:
  _target_: uda_lightning.data.readers.digits.read_digits
  source: mnist
  target: svhn
  size: 32
  channels: 1

# The source is all light on dark, and the target has both polarities.
augment:
  source: {invert: 0.5}
