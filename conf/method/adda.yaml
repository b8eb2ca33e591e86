# @package _global_
method:
  _target_: uda_lightning.methods.adda.ADDA
  weight: 1.0
  hidden: 500
  source_share: 0.5
  # Multiples of optimizer.lr in the adversarial stage.
  encoder_rate: ${recipe:encoder_rate,0.1}
  discriminator_rate: ${recipe:discriminator_rate,0.1}

recipes:
  scratch: {steps: 4000}
