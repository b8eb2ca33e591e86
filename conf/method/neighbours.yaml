# @package _global_
method:
  _target_: uda_lightning.methods.neighbours.Neighbours
  weight: 2.0
  source_share: 0.5
  rate: ${recipe:rate,0.3} # multiple of optimizer.lr while adapting
  neighbours: 6
  rounds: 10
  anchor: 0.25 # weight of the source model's logits in the pseudo-labels
  prior_images: 5.0 # how many target images a class's source centre counts for
  temperature: 0.07

recipes:
  scratch: {steps: 4000}
  frozen: {steps: 1000, rate: 2.0}
