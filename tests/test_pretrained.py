"""Pretrained backbones and frozen features, on timm's smallest architectures and with no download."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from support import CONFIGS, TINY, assert_same, read_toy, split_of, weights

from uda_lightning import train
from uda_lightning.data.splits import Shape
from uda_lightning.engine.optimizers import by_lr_scale
from uda_lightning.errors import UdaError
from uda_lightning.nets.pretrained import AlexNet, Pretrained, Timm
from uda_lightning.run.build import build_backbone
from uda_lightning.run.config import compose
from uda_lightning.run.frozen import with_features
from uda_lightning.run.model import load_model

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def no_download(monkeypatch, tmp_path):
    def refuse(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr("timm.models._hub.hf_hub_download", refuse)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("UDA_CACHE_DIR", str(tmp_path / "cache"))


def saved(path, model="test_resnet", seed=5):
    torch.manual_seed(seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    state = timm.create_model(model).state_dict()
    save_file(state, path)
    return state


def toy(backbone, **changes):
    settings = {"source_count": 16, "target_count": 9, "source_domains": 2, "open_set": False}
    shape = Shape(*backbone.stored_size, 3)
    return replace(read_toy(shape, shuffle_target_labels=False, noise_target=False, **settings), **changes)


def train_on(out, *overrides):
    common = [override for override in TINY if not override.startswith("backbone")]
    backbone = ("backbone=timm", "backbone.model=test_resnet", "backbone.size=32")
    return train(*common, *backbone, *overrides, config_dirs=[CONFIGS], out=out)


@pytest.mark.parametrize(
    ("name", "width"),
    [
        ("resnet18", 512),
        ("resnet101", 2048),
        ("vit_small", 384),
        ("vit_base", 768),
        ("dinov2_base", 768),
        ("alexnet", 4096),
    ],
)
def test_configs_name_real_models(name, width):
    backbone = build_backbone(compose(["method=source_only", f"backbone={name}", "backbone.frozen=true"]))
    assert (backbone.input_size, backbone.encoder().width) == ((224, 224), width)


@pytest.mark.parametrize(
    "data", ["office31", "office31_open", "office_caltech", "office_home", "visda", "visda_open", "pacs", "vlcs"]
)
def test_photo_data_brings_a_pretrained_backbone_and_its_recipe(data):
    config = compose(["method=dann", f"data={data}"])
    assert config["backbone"]["pretrained"] and config["augment"]["source"]["flip"]
    assert config["optimizer"]["name"] == "sgd"


@pytest.mark.parametrize("model", ["test_resnet", "test_vit"])
def test_preprocessing_is_the_models_own(model):
    backbone = Timm(model=model, frozen=True)
    settings = timm.data.resolve_data_config(timm.models.get_pretrained_cfg(model).to_dict())
    pixels = np.random.default_rng(0).integers(0, 256, (*backbone.stored_size, 3), np.uint8)
    expected = timm.data.create_transform(**settings)(Image.fromarray(pixels))
    torch.testing.assert_close(backbone.preprocess()(torch.from_numpy(pixels)[None])[0], expected)
    assert replace(backbone, frozen=False).stored_size[0] >= backbone.input_size[0] / 0.88


@pytest.mark.parametrize(("model", "scale"), [("test_resnet", 0.1), ("test_vit", 0.003)])
def test_local_weights_load_at_any_size_and_learn_slowly(model, scale, tmp_path):
    state = saved(tmp_path / "w.safetensors", model)
    encoder = Timm(model=model, weights=str(tmp_path / "w.safetensors"), size=48).encoder()
    loaded = encoder.layers[0].layers[0]
    first = next(name for name, value in state.items() if value.ndim == 4)
    assert_same(loaded.state_dict()[first], state[first])
    assert encoder(torch.zeros(2, 3, 48, 48)).shape == (2, 256)
    groups = by_lr_scale(encoder)
    assert set(groups) == {scale, 1.0} and set(groups[scale]) == set(loaded.parameters())


def test_an_earlier_download_is_used_without_the_network(tmp_path):
    with pytest.raises(UdaError, match=r"Cannot download.*no route.*backbone\.weights"):
        Timm(model="test_resnet").encoder()
    repository = tmp_path / "hub" / "models--timm--test_resnet.r160_in1k"
    state = saved(repository / "snapshots" / "abc" / "model.safetensors")
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("abc")
    assert_same(Timm(model="test_resnet").create(load=True).conv1[0].weight.detach(), state["conv1.0.weight"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "resnet5O"}, "Did you mean 'resnet50'"),
        ({"model": "resnet18.tv_in1"}, "Did you mean 'resnet18.tv_in1k'"),
        ({"model": None}, "needs backbone.model"),
        ({"model": "@@@@"}, "list_pretrained"),
        ({"model": "test_resnet", "weights": "absent.pth"}, "not a file"),
        ({"model": "test_resnet", "weights": __file__}, "does not hold weights"),
        ({"model": "test_resnet", "frozen": True, "norm": "instance"}, "frozen=false"),
        ({"model": "test_resnet", "size": 0}, "backbone.size"),
    ],
)
def test_mistakes_are_explained(settings, message):
    with pytest.raises(UdaError, match=message):
        Timm(**settings).encoder()


def test_weights_of_another_architecture_are_refused(tmp_path):
    saved(tmp_path / "w.safetensors", "test_vit")
    with pytest.raises(UdaError, match="does not hold weights of test_resnet"):
        Timm(model="test_resnet", weights=str(tmp_path / "w.safetensors")).encoder()


def test_alexnet_ends_at_fc7():
    with torch.device("meta"):
        assert AlexNet(pretrained=False, bottleneck=0).encoder()(torch.zeros(2, 3, 224, 224)).shape == (2, 4096)


def test_features_are_the_extractors_and_are_computed_once(tmp_path, monkeypatch):
    saved(tmp_path / "w.safetensors")
    backbone = Timm(model="test_resnet", weights=str(tmp_path / "w.safetensors"), size=32, frozen=True)
    images = toy(backbone)
    images = replace(images, source=images.source.subset(np.array([12, 1, 9])), target_test=images.target)
    cold, rows = with_features(images, backbone, {}, CPU), np.arange(3)
    expected = backbone.extractor()(torch.from_numpy(images.source.take(rows)))
    assert np.abs(cold.source.take(rows) - expected.numpy()).max() < 0.03 * expected.abs().max()
    assert cold.target_test is cold.target

    with monkeypatch.context() as patch:
        patch.delattr(Pretrained, "extractor")
        assert with_features(images, backbone, {}, CPU).source.fingerprint == cold.source.fingerprint
    saved(tmp_path / "w.safetensors", seed=1)
    assert with_features(images, backbone, {}, CPU).source.fingerprint != cold.source.fingerprint


def test_drawings_grow_into_scenes():
    backbone = Timm(model="test_resnet", pretrained=False, size=32, frozen=True)
    drawings = split_of(np.random.default_rng(0).integers(0, 256, (4, 64, 64, 4), np.uint8), np.arange(4))
    images = toy(backbone, source=drawings, source_test=drawings)
    grown = with_features(images, backbone, {"augment": {"source": {"flip": True}}}, CPU)
    assert np.bincount(grown.source.labels).tolist() == [48] * 4
    assert grown.source_test.labels.tolist() == [0, 1, 2, 3]
    assert len(np.unique(grown.source.stores[0].read(), axis=0)) == 49 * 4


@pytest.mark.parametrize("frozen", ["true", "false"])
def test_a_run_needs_neither_the_weights_file_nor_the_cache(frozen, tmp_path):
    file = tmp_path / "w.safetensors"
    saved(file)
    run = train_on(tmp_path / "run", "method=dann", f"backbone.weights={file}", f"backbone.frozen={frozen}")
    backbone = build_backbone(run.config)
    pixels = torch.from_numpy(toy(backbone).target.take(np.arange(4)))
    inputs = backbone.extractor()(pixels) if backbone.frozen else backbone.preprocess()(pixels)
    file.unlink()
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
    model = load_model(run)
    torch.testing.assert_close(model(pixels), model.method(inputs))
    assert_same(model.method.state_dict(), weights(run))


def test_frozen_source_only_never_sees_the_target(tmp_path):
    settings = ("method=source_only", "backbone.pretrained=false", "backbone.frozen=true")
    real, noise = (train_on(tmp_path / flag, *settings, f"data.noise_target={flag}") for flag in ("false", "true"))
    assert_same(weights(real), weights(noise))
