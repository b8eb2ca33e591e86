# @package _global_
method:
  _target_: uda_lightning.methods.cycada.CyCADA
  weight: 1.0 # of the two pixel GANs
  cycle_weight: ${recipe:cycle_weight,1.0}
  semantic_weight: ${recipe:semantic_weight,1.0}
  feature_weight: ${recipe:feature_weight,1.0}
  gate: 0.6 # the feature discriminator's accuracy above which the encoder is updated
  width: ${recipe:width,16} # of the translators and their critics
  blocks: ${recipe:blocks,2}
  skip: ${recipe:skip,true} # the translators add to their input
  hidden: ${recipe:hidden,500}
  on_logits: ${recipe:on_logits,true} # what the feature discriminator sees
  translator_lr: ${recipe:translator_lr,1.0e-3}
  feature_rate: ${recipe:feature_rate,0.1} # multiple of optimizer.lr in the last stage
  shares: # of the steps, by stage
    source: ${recipe:source_share,2}
    pixels: ${recipe:pixels_share,2}
    task: ${recipe:task_share,1}
    features: ${recipe:features_share,1}

recipes:
  scratch: {steps: 5000, source_share: 20, pixels_share: 8, task_share: 12, features_share: 10}
  pretrained: {cycle_weight: 10.0, feature_weight: 0.1}
  segmentation: {steps: 1500, cycle_weight: 10.0, semantic_weight: 0.0, feature_weight: 0.01, hidden: 64, on_logits: false}
