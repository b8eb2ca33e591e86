defaults: [timm, _self_]

model: vit_base_patch14_dinov2.lvd142m
size: 224
