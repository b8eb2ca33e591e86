# @package _global_
method:
  _target_: uda_lightning.methods.dsn.DSN
  weight: ${recipe:weight,0.25} # of the domain loss on the shared code
  reconstruction_weight: 0.1
  difference_weight: 0.05
  hidden: ${recipe:hidden,256}
  source_share: ${recipe:source_share,0.25}

recipes:
  scratch: {steps: 4000, source_share: 0.5}
  pretrained: {hidden: 1024, batch_norm: joint}
