defaults:
  - _self_
  - trainer: default
  - logger: csv
  - search: default
  - augment: glyphs
  - backbone: compact
  - data: fonts_optdigits
  - method: auto
  - experiment: null

seed: 0
steps: ${recipe:steps} # batches, over all stages
out: null # the run's folder; by default a new one under runs/
resume: null
select: last # the delivered model: last, a label-free score, or oracle
validations: ${recipe:validations,10}
report: true

method:
  batch_norm: ${recipe:batch_norm,separate}

data:
  task: classification
  metric: accuracy
  size: 96 # input side for the networks that train from scratch
  channels: 3
  batch_size: ${recipe:batch_size} # of each domain, on each device
  balance: ${recipe:balance,none} # none, classes or domains
  score: test # train scores the adaptation images instead, for tuning

optimizer:
  name: ${recipe:optimizer,adam}
  lr: ${recipe:lr}
  momentum: ${recipe:momentum,0.9}
  nesterov: ${recipe:nesterov,false}
  weight_decay: ${recipe:weight_decay}
  schedule: ${recipe:schedule,cosine}
  warmup: ${recipe:warmup,0.0}
  clip: ${recipe:clip,null}

sweep:
  jobs: null # how many run at once; by default as many as the machine holds
  trials: null # search with Optuna for this many trials, instead of running a grid
  objective: null # what a search maximises: a label-free score (null for the default one), or oracle
  name: null # groups the jobs in W&B; by default the sweep's folder

engine:
  capture: true # on CUDA, replay each step as one graph
  compile: auto # torch.compile: true, false, or auto for long runs on CUDA
  reuse_pretraining: true

# `${recipe:key,default}` reads the recipe that fits the backbone and the task. A method's config adds to these.
recipes:
  scratch: {steps: 2000, batch_size: 64, lr: 2.0e-3, weight_decay: 1.0e-4}
  pretrained:
    {steps: 2000, batch_size: 32, optimizer: sgd, lr: 0.01, nesterov: true, weight_decay: 1.0e-3, schedule: inverse}
  frozen: {steps: 500, batch_size: 128, lr: 2.0e-3, weight_decay: 1.0e-4, validations: 5}
  segmentation:
    {steps: 1500, batch_size: 4, balance: classes, optimizer: adamw, lr: 1.0e-3, weight_decay: 0.01, warmup: 0.03,
     validations: 2}
