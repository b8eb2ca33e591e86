# @package _global_
method:
  _target_: uda_lightning.methods.deepjdot.DeepJDOT
  weight: ${recipe:weight,0.01} # of the squared distance between features
  label_weight: ${recipe:label_weight,0.1}
  source_share: ${recipe:source_share,0.4}
  rate: ${recipe:rate,0.5} # multiple of optimizer.lr in the transport stage

# Small or unbalanced batches force matches across classes.
recipes:
  scratch: {steps: 1500, batch_size: 400, balance: classes, weight: 0.1, label_weight: 1.0}
  pretrained: {weight: 0.001, batch_size: 64, balance: classes}
  frozen: {batch_size: 256, balance: classes}
