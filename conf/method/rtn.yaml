# @package _global_
method:
  _target_: uda_lightning.methods.rtn.RTN
  weight: ${recipe:weight,1.0} # of the MMD
  entropy_weight: ${recipe:entropy_weight,0.3}
  residual: true
  residual_rate: 0.1 # multiple of optimizer.lr; a fast residual takes over the classification that the head must do
  ramp: [0.1, 0.4] # the shares of the run between which the weight rises from zero

recipes:
  scratch: {balance: classes}
  frozen: {weight: 0.1, entropy_weight: 0.05}
