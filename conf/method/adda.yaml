# @package _global_
method:
  _target_: uda_lightning.methods.adda.ADDA
  weight: 1.0
  hidden: 500
  logits: false # true shows the discriminator the logits and adapts the head too, as the authors' code does
  source_share: 0.5
  # Multiples of optimizer.lr in the adversarial stage.
  encoder_rate: ${recipe:encoder_rate,0.1}
  discriminator_rate: ${recipe:discriminator_rate,0.1}

recipes:
  scratch: {steps: 4000}
