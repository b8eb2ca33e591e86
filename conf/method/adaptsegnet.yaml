# @package _global_
method:
  _target_: uda_lightning.methods.adaptsegnet.AdaptSegNet
  weight: 0.01
  hidden: 64
  discriminator_rate: 0.4 # multiple of optimizer.lr

recipes:
  segmentation: {steps: 1000}
