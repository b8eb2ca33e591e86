defaults: [timm, _self_]

model: vit_small_patch16_224.augreg_in21k_ft_in1k
size: 224
