# @package _global_
method:
  _target_: uda_lightning.methods.dtml.DTML
  weight: ${recipe:weight,10.0} # of the distance between the domains' means
  separation: 1.0 # of the distance to other classes
  same_class: 5 # neighbours, within the batch
  other_class: 10
  hidden: 64 # width of the embedding
  exemplars: 100 # source images of each class that prediction compares with
  source_share: 0.5

recipes:
  scratch: {steps: 4000}
