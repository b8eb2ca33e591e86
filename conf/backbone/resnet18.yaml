defaults: [timm, _self_]

model: resnet18.tv_in1k
size: 224
