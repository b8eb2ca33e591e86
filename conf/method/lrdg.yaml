# @package _global_
method:
  _target_: uda_lightning.methods.lrdg.LRDG
  weight: ${recipe:weight,0.01} # of the specialists' entropy on the U-Net's output
  specialist_weight: 1.0 # of each specialist's entropy on the other domains
  reconstruction_weight: ${recipe:reconstruction_weight,0.1}
  specialist_share: ${recipe:specialist_share,0.2}
  unet_width: ${recipe:unet_width,8}
  unet_depth: ${recipe:unet_depth,2}
  unet_rate: ${recipe:unet_rate,1.0} # multiple of optimizer.lr
  residual: ${recipe:residual,true}

select: source_validation
data: {balance: domains}

recipes:
  # A U-Net that learns ten times as fast as the pretrained layers changes their input faster than they can follow.
  pretrained: {steps: 5000, batch_size: 48, unet_width: 32, unet_depth: 4, unet_rate: 0.1}
