# @package _global_
method:
  _target_: uda_lightning.methods.mdd.MDD
  weight: ${recipe:weight,0.1}
  margin: 4.0
  hidden: ${recipe:hidden,null} # width of the rival head; null makes it a second head of the backbone's kind

recipes:
  scratch: {steps: 3000}
  pretrained: {hidden: 1024, lr: 0.004, weight_decay: 5.0e-4, batch_norm: joint}
  frozen: {hidden: 256, weight: 0.3}
