defaults: [deeplab_resnet50, _self_]

model: resnet101.tv_in1k
