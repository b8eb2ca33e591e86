# @package _global_
method:
  _target_: uda_lightning.methods.wdan.WDAN
  weight: ${recipe:weight,1.0} # of the MMD
  pseudo_label_weight: ${recipe:pseudo_label_weight,0.1}
  ramp: [0.1, 0.4] # the shares of the run between which the weight rises from zero
  layers: [features, logits] # any of features, logits and probabilities
  rounds: 5 # each round but the first begins by labelling the whole target
  limit: 3.0 # class weights stay between 1/limit and limit

recipes:
  scratch: {balance: classes}
