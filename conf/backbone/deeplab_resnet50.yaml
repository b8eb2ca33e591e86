# Segmentation: a DeepLab head on a dilated timm ResNet.
_target_: uda_lightning.nets.segmenters.DeepLab
model: resnet50.tv_in1k
size: ${data.size}
window: null # train on crops of this size instead of whole frames
pretrained: true
frozen: false # true trains only what lies above the trunk
weights: null # a local file to use instead of the download
norm: batch
lr_scale: null # of the trunk; by default 0.1
stride: 8 # 8, 16 or 32
version: v2 # or v3
