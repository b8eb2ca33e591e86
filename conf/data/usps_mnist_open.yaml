_target_: uda_lightning.data.readers.open_digits.read_open_digits
source: usps
target: mnist
known: 5 # the source has the digits 0 to 4
metric: harmonic_mean
size: 32
channels: 1
