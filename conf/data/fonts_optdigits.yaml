_target_: uda_lightning.data.readers.digits.read_digits
source: fonts
target: optdigits
size: 32
channels: 1
