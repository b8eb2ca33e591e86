# @package _global_
method:
  _target_: uda_lightning.methods.m_adda.MADDA
  weight: 1.0 # of the adversarial loss
  magnet_weight: ${recipe:magnet_weight,0.1}
  magnet_moves_encoder: true # false moves only the embedding layers, as the authors' code does
  embedding: 256
  references: ${recipe:references,200} # source embeddings kept for each class
  neighbours: 5 # of each class, whose mean distance is that class's score
  hidden: 500
  source_share: 0.5
  # Multiples of optimizer.lr in the adversarial stage.
  encoder_rate: ${recipe:encoder_rate,0.1}
  discriminator_rate: ${recipe:discriminator_rate,0.1}

recipes:
  scratch: {steps: 4000}
  pretrained: {references: 50, lr: 0.003}
  frozen: {references: 50, batch_size: 64}
