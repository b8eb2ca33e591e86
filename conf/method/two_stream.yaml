# @package _global_
method:
  _target_: uda_lightning.methods.two_stream.TwoStream
  weight: ${recipe:weight,1.0} # of the MMD
  coupling: ${recipe:coupling,1.0} # of the regulariser between the streams' weights
  untied: ${recipe:untied,null} # how many of the encoder's last layers each stream has for itself; null for all
  source_share: 0.5

recipes:
  scratch: {steps: 4000}
  pretrained: {untied: 2}
