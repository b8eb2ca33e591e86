# @package _global_
method:
  _target_: uda_lightning.methods.cogan.CoGAN
  weight: 0.01 # of the distance between the features of a generated pair
  task_weight: 10.0
  width: 16 # of the generators' last hidden layer

recipes:
  scratch: {steps: 3000, batch_size: 32, lr: 1.0e-3, momentum: 0.5}
  pretrained: {optimizer: adam, lr: 2.0e-4, momentum: 0.5}
