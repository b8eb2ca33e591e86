defaults: [timm, _self_]

model: vit_small_patch14_dinov2.lvd142m
size: 224
