# @package _global_
method:
  _target_: uda_lightning.methods.cmd.CMD
  weight: ${recipe:weight,1.0}
  ramp: [0.1, 0.4] # the shares of the run between which the weight rises from zero
  hidden: 256 # units of the sigmoid layer
  moments: 5

recipes:
  scratch: {balance: classes}
