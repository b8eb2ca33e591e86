# @package _global_
# French et al., 2018: 300 epochs. Published: 99.54.
defaults:
  - override /method: self_ensembling
  - override /data: usps_mnist
  - override /backbone: ensembling_digits
  - override /augment: none

steps: 70000
method: {weight: 3.0, balance_weight: 0.0, threshold: 0.968, decay: 0.99, batch_norm: separate}
data: {batch_size: 256}
optimizer: {name: adam, lr: 1.0e-3, weight_decay: 0.0, schedule: constant}
augment:
  source: &views {affine: 0.17, shift: 0.06, noise: 0.05}
  target: *views
  strong: *views
