# @package _global_
method:
  _target_: uda_lightning.methods.mcc.MCC
  weight: 1.0
  warmup: ${recipe:weight_warmup,0.5} # share of the run over which the weight rises
  temperature: 2.5

recipes:
  scratch: {steps: 3000}
  pretrained: {weight_warmup: 0.0, batch_norm: joint, lr: 0.005, batch_size: 36}
