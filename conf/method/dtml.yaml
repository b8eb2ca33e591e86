# @package _global_
method:
  _target_: uda_lightning.methods.dtml.DTML
  weight: ${recipe:weight,10.0} # of the distance between the domains' means
  separation: 1.0 # of the distance to other classes
  same_class: 5 # neighbours, within the batch
  other_class: 10
  hidden: 64 # width of the embedding
  exemplars: 100 # source images of each class that prediction compares with
  source_share: 0.6667
  encoder_rate: 0.01 # multiple of optimizer.lr in the metric stage; the paper keeps its features fixed

recipes:
  scratch: {steps: 3000}
