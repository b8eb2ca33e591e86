defaults: [timm, _self_]

model: resnet50.tv_in1k
size: 224
