# Segmentation: a light decoder on a timm trunk.
_target_: uda_lightning.nets.segmenters.Fpn
model: resnet18.tv_in1k # any timm model that has feature maps
size: ${data.size}
window: null # train on crops of this size instead of whole frames
pretrained: true
frozen: false # true trains only what lies above the trunk
weights: null # a local file to use instead of the download
norm: batch
lr_scale: null # of the trunk; by default 0.1, and 0.003 for networks with LayerNorm
stride: 4
width: 64
dropout: 0.0
