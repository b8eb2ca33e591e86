_target_: uda_lightning.data.readers.digits.read_digits
source: syndigits
target: svhn
size: 32
channels: 1
