# @package _global_
method:
  _target_: uda_lightning.methods.dann.DANN
  weight: ${recipe:weight,1.0}
  hidden: ${recipe:hidden,256}

recipes:
  scratch: {steps: 3000}
  pretrained: {hidden: 1024, batch_norm: joint}
  segmentation: {steps: 1000, weight: 0.1, hidden: 64}
