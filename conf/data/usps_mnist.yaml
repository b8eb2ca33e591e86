_target_: uda_lightning.data.readers.digits.read_digits
source: usps
target: mnist
size: 32
channels: 1
protocol: full # or small: 2,000 MNIST and 1,800 USPS images, scored on those
