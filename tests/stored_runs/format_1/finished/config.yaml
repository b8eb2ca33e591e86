seed: 0
steps: 40
out: format_1/finished
resume: null
select: last
validations: 2
report: false
method:
  batch_norm: separate
  _target_: uda_lightning.methods.mcd.MCD
  weight: 1.0
  generator_updates: 4
  name: mcd
data:
  task: classification
  metric: accuracy
  size: 16
  channels: 1
  batch_size: 8
  balance: none
  score: test
  _target_: support.read_toy
  source_count: 48
  target_count: 37
  source_domains: 2
  shuffle_target_labels: false
  noise_target: false
  open_set: false
  name: toy
optimizer:
  name: adam
  lr: 0.01
  momentum: 0.9
  nesterov: false
  weight_decay: 0.0001
  schedule: cosine
  warmup: 0.0
  clip: null
sweep:
  jobs: null
  trials: null
  objective: null
  name: null
engine:
  capture: true
  compile: auto
  reuse_pretraining: false
trainer:
  accelerator: cpu
  devices: 1
  precision: 32-true
  log_every_n_steps: 50
  enable_progress_bar: false
logger:
  name: csv
search:
  optimizer:
    lr: around(5)
  method:
    weight: around(10)
augment:
  source:
    affine: 0.1
    shift: 0.05
    invert: 0.0
  target:
    affine: 0.1
    shift: 0.05
  strong:
    affine: 0.25
    shift: 0.1
    invert: 0.5
    cutout: 0.25
backbone:
  _target_: uda_lightning.nets.compact.Compact
  size: 16
  channels: 1
  normalize: per_image
  norm: batch
  width: 2
  dropout: 0.3
  name: compact
experiment: null
fingerprints:
  source: acb0838fb2b042f220e6
  target: 8aa1e51add746b368bc8
