# @package _global_
method:
  _target_: uda_lightning.methods.dirt_t.DirtT
  weight: ${recipe:weight,0.1} # of entropy and VAT on the target
  warmup: 0.5 # share of VADA over which that weight rises
  source_weight: ${recipe:source_weight,1.0} # of VAT on the source
  domain_weight: 0.01
  radius: ${recipe:radius,0.1} # of VAT, as a share of the input's norm
  hidden: 100
  vada_share: 0.6
  teacher_weight: 1.0 # relative to entropy and VAT
  teachers: 10 # how often DIRT-T renews its teacher
  refine_rate: ${recipe:refine_rate,0.5} # multiple of optimizer.lr in DIRT-T

recipes:
  scratch: {steps: 2500, balance: classes, weight: 0.3, radius: 0.15, source_weight: 0.3}
