"""Decoders on timm trunks, without downloading weights."""

import pytest
import torch

from uda_lightning.errors import UdaError
from uda_lightning.nets.normalization import batch_norms
from uda_lightning.nets.segmenters import DeepLab, Fpn
from uda_lightning.run.build import build_backbone, check_combination
from uda_lightning.run.config import compose


@pytest.mark.parametrize(
    ("backbone", "stride"),
    [
        (Fpn(model="test_resnet", size=[64, 96], pretrained=False), 4),
        (Fpn(model="test_convnext", size=[70, 90], pretrained=False, stride=8), 8),
        (Fpn(model="test_vit", size=[70, 90], pretrained=False), 4),
        (Fpn(model="test_vit", size=[64, 96], pretrained=False, window=48), 4),
        (Fpn(model="test_mambaout", size=[64, 96], pretrained=False), 4),
        (DeepLab(model="test_resnet", size=[64, 96], pretrained=False), 8),
        (DeepLab(model="test_resnet", size=[64, 96], pretrained=False, version="v3", stride=16), 16),
    ],
    ids=lambda value: getattr(value, "model", None),
)
def test_logits_have_the_stride_asked_for_and_train_every_weight(backbone, stride):
    encoder = backbone.encoder()
    network = torch.nn.Sequential(encoder, backbone.head(encoder.width, 5))
    for size in {backbone.input_size, backbone.window_size}:
        logits = network(torch.randn(2, 3, *size))
        assert logits.shape == (2, 5, *(-(-side // stride) for side in size))
    logits.square().mean().backward()
    assert not [name for name, one in network.named_parameters() if one.grad is None and "norm" not in name]


@pytest.mark.parametrize("kind", [Fpn, DeepLab])
def test_a_frozen_trunk_has_nothing_to_train_and_no_statistics_to_move(kind):
    encoder = kind(model="test_resnet", size=64, pretrained=False, frozen=True).encoder()
    trunk = next(module for module in encoder.modules() if type(module).__name__ == "Trunk")
    assert not batch_norms(trunk) and not any(parameter.requires_grad for parameter in trunk.parameters())
    assert any(parameter.requires_grad for parameter in encoder.parameters())


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        (DeepLab, {"model": "test_vit"}, "takes ResNets"),
        (DeepLab, {"stride": 4}, "8, 16 or 32"),
        (Fpn, {"window": 128}, "does not fit"),
        (Fpn, {"size": [64, 64, 3]}, "height,width"),
        (Fpn, {"size": 10_000}, "over the limit"),
    ],
)
def test_bad_settings_are_explained(kind, settings, message):
    with pytest.raises(UdaError, match=message):
        kind(**{"model": "test_resnet", "size": 64, "pretrained": False} | settings).encoder()


def test_dinov2_takes_frames_that_are_not_whole_patches():
    config = compose(["data=gta5_cityscapes", "data.size=[32,48]", "backbone=fpn_dinov2_small"])
    assert build_backbone(config, fetch_weights=False).encoder()(torch.randn(2, 3, 32, 48)).shape[2:] == (8, 12)


@pytest.mark.parametrize(("source", "updates"), [("gta5", 2), ("synthia", 3)])
def test_the_mcd_papers_experiments_compose(source, updates):
    config = compose([f"experiment=paper/mcd_{source}_cityscapes"])
    check_combination(config)
    assert build_backbone(config).input_size == (512, 1024)
    assert (config["method"]["generator_updates"], config["optimizer"]["name"]) == (updates, "sgd")
