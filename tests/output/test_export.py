"""Exported files, read back with nothing but their own runtimes."""

import json

import pytest
import torch
from own_images import CLASSES, train_on_folders, write_folders
from support import train_tiny

from uda_lightning import export
from uda_lightning.errors import UdaError
from uda_lightning.run.model import load_model

PIXELS = ("data=toy_pixels", "backbone=toy_pixels")


def read_back(path):
    if path.suffix == ".pt2":
        metadata = {"classes": ""}
        return torch.export.load(path, extra_files=metadata).module(), json.loads(metadata["classes"])
    import onnxruntime

    session = onnxruntime.InferenceSession(path)
    assert session.get_inputs()[0].shape[0] == "batch"
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    return lambda images: torch.from_numpy(session.run(["logits"], {"images": images.numpy()})[0]), classes


def check(run, path, trust=False):
    if path.suffix == ".onnx":
        pytest.importorskip("onnxscript")
    network, classes = read_back(export(run, out=path, trust=trust))
    model = load_model(run, trust)
    assert classes == model.classes
    images = torch.randint(256, (5, *vars(model.shape).values()), generator=torch.Generator().manual_seed(0)).byte()
    expected = model(images)
    if model.task == "segmentation":
        expected = torch.nn.functional.interpolate(expected, images.shape[1:3], mode="bilinear")
    torch.testing.assert_close(network(images), expected, rtol=1e-3, atol=1e-3)
    assert torch.__path__[0].encode() not in path.read_bytes()
    return classes


@pytest.mark.parametrize(("method", "suffix"), [("mcd", ".onnx"), ("m_adda", ".onnx"), ("stepwise", ".pt2")])
def test_each_kind_of_head_is_exported(method, suffix, tmp_path):
    check(train_tiny(tmp_path / "run", f"method={method}"), tmp_path / f"model{suffix}")


def test_networks_that_only_training_used_are_left_out(tmp_path):
    run = train_tiny(tmp_path / "run", "method=adda", "steps=2")
    check(run, tmp_path / "model.pt2")
    assert (tmp_path / "model.pt2").stat().st_size < run.model.stat().st_size / 4


def test_a_frozen_backbone_and_the_class_names_go_inside(tmp_path):
    write_folders(tmp_path)
    backbone = ("backbone=resnet18", "backbone.model=test_resnet", "backbone.size=32", "backbone.pretrained=false")
    run = train_on_folders(tmp_path, *backbone, "backbone.frozen=true", "steps=4")
    assert sorted(check(run, tmp_path / "model.pt2")) == sorted(CLASSES)


def test_masks_come_out_at_the_size_of_the_input(tmp_path):
    check(train_tiny(tmp_path / "run", "method=source_only", "steps=2", *PIXELS), tmp_path / "model.onnx", trust=True)


def test_a_file_that_differs_from_the_original_is_not_kept(tmp_path, monkeypatch):
    from uda_lightning.run import export as exporting

    def faulty(program, metadata, path):
        path.write_bytes(b"faulty")
        return lambda images: program.module()(images).flip(1)

    monkeypatch.setattr(exporting, "_write_torch", faulty)
    run = train_tiny(tmp_path / "run", "method=source_only", "steps=2")
    with pytest.raises(UdaError, match="logits are off"):
        export(run, "torch", tmp_path / "model.pt2")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    with pytest.raises(UdaError, match="Did you mean 'onnx'"):
        export(run, "onx", tmp_path / "model.onnx")
