_target_: uda_lightning.data.readers.digits.read_digits
source: svhn
target: mnist
size: 32
channels: 1
