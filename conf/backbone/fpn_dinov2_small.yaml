defaults: [fpn_resnet18, _self_]

model: vit_small_patch14_dinov2.lvd142m
frozen: true
