# @package _global_
defaults:
  - adda
  - _self_

method:
  _target_: uda_lightning.methods.m_adda.MADDA
  magnet_weight: ${recipe:magnet_weight,0.1}
  magnet_moves_encoder: true # false moves only the embedding layers, as the authors' code does
  embedding: 256
  references: ${recipe:references,200} # source embeddings kept for each class
  neighbours: 5 # of each class, whose mean distance is that class's score

recipes:
  pretrained: {references: 50, lr: 0.003}
  frozen: {references: 50, batch_size: 64}
