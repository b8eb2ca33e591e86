defaults: [timm, _self_]

model: resnet101.tv_in1k
size: 224
