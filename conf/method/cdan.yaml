# @package _global_
method:
  _target_: uda_lightning.methods.cdan.CDAN
  weight: ${recipe:weight,1.0}
  hidden: ${recipe:hidden,256}
  entropy_weights: true # CDAN+E: confident images count more
  widest: 8192 # a wider outer product of features and classes is randomly projected

recipes:
  scratch: {steps: 3000}
  pretrained: {hidden: 1024, batch_norm: joint}
