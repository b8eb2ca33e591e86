_target_: uda_lightning.nets.pretrained.Timm
model: null # any name from timm.list_pretrained()
pretrained: true
frozen: false # true computes features once and trains only a small neck on them
weights: null # a local file to use instead of the download
size: null # by default the model's own
crop: null # share of the stored side that evaluation sees; by default the model's own
norm: batch
lr_scale: null # of the pretrained layers; by default 0.1, and 0.003 for networks with LayerNorm
bottleneck: ${recipe:bottleneck,256}
dropout: ${recipe:dropout,0.0}
