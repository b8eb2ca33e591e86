"""Steps against plain torch, and every method that declares the task on the toy problem."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from contract import CONFIGURED
from support import (
    CONFIGS,
    TINY,
    assert_same,
    assert_same_parameters,
    descend,
    train_in_pieces,
    train_tiny,
    weights,
)
from torch.nn.functional import binary_cross_entropy, cross_entropy, interpolate

from uda_lightning.data.views import Batch
from uda_lightning.engine import inference
from uda_lightning.engine.optimizers import OptimizerSettings
from uda_lightning.engine.updater import Updater
from uda_lightning.methods.dacs import half_of_the_classes
from uda_lightning.nets.segmenters import Trunk
from uda_lightning.run.build import build_backbone, build_method, facts_of, read_domains, target_of
from uda_lightning.run.config import compose

PIXELS = ("data=toy_pixels", "backbone=toy_pixels")
TASKS = {name: target_of(config, "method").tasks for name, config in CONFIGURED.items()}
SHARED = [name for name, tasks in TASKS.items() if {"classification", "segmentation"} <= set(tasks)]


def bare_method(*overrides):
    config = compose([*TINY, *PIXELS, "augment=none", "backbone.dropout=0", "data.balance=none", *overrides], [CONFIGS])
    backbone = build_backbone(config)
    domains = read_domains(config, backbone, {})
    method = build_method(config, backbone, facts_of(domains))
    sgd = OptimizerSettings(name="sgd", lr=0.1, momentum=0)
    method.updater = Updater(dict(method.named_children()), sgd, {}, torch.device("cpu"), scale_losses=False)
    splits = {"source": domains.source, "source_labels": domains.source.mask_split, "target": domains.target}
    stored = {key: torch.from_numpy(split.take(np.arange(4))) for key, split in splits.items()}
    return method, Batch(stored, method.views)


def resized(maps, size=(16, 24)):
    return interpolate(maps, size, mode="bilinear")


def test_adaptsegnet_step():
    method, batch = bare_method("method=adaptsegnet", "method.weight=30")
    plain = deepcopy(method)
    method.adapt(batch)

    def judged(logits, label):
        verdicts = plain.discriminator(resized(logits, (8, 8)).softmax(1)).sigmoid()
        return binary_cross_entropy(verdicts, torch.full_like(verdicts, label))

    source, target = plain(batch.source), plain(batch.target)
    task = cross_entropy(resized(source), batch.labels, ignore_index=-1)
    descend(task + 30 * judged(target, 1), plain.encoder, plain.head)
    descend((judged(source.detach(), 1) + judged(target.detach(), 0)) / 2, plain.discriminator)
    assert_same_parameters(method, plain)


def test_dacs_step():
    method, batch = bare_method("method=dacs", "method.weight=0.7", "method.threshold=0.42", "method.decay=0.8")
    for parameter in method.teacher.parameters():
        parameter.add_(0.1 * torch.randn_like(parameter))
    plain, source, labels, target = deepcopy(method), batch.source, batch.labels, batch.target
    torch.manual_seed(0)
    method.adapt(batch)

    pixels = {"dim": (2, 3), "keepdim": True}
    standard = (source - source.mean(**pixels)) / source.std(**pixels).clamp_min(0.05)
    source = standard * target.std(**pixels) + target.mean(**pixels)
    torch.manual_seed(0)
    pasted = half_of_the_classes(labels, 3)
    confidence, guesses = resized(plain.teacher(target).softmax(1)).max(1)
    share = (confidence > 0.42).float().mean()
    assert 0.05 < share < 0.95
    mixture = resized(plain((pasted[:, None] * source + ~pasted[:, None] * target).clamp(-1, 1)))
    mixed = cross_entropy(mixture, pasted * labels + ~pasted * guesses, reduction="none") * (pasted + ~pasted * share)
    task = cross_entropy(resized(plain(source)), labels, ignore_index=-1)
    descend(task + 0.7 * mixed.mean(), plain.encoder, plain.head)
    students = [*plain.encoder.parameters(), *plain.head.parameters()]
    for own, student in zip(plain.teacher.parameters(), students, strict=True):
        own.copy_(0.8 * own + 0.2 * student.detach())
    assert_same_parameters(method, plain)


@pytest.mark.parametrize(("held", "count"), [([-1], 0), ([4], 1), ([-1, 0, 3], 1), ([1, 2, 5], 2), ([0, 1, 2, 5], 2)])
def test_classmix_pastes_half_of_the_classes_that_an_image_holds(held, count):
    labels = torch.tensor(held).expand(60, 2, -1)
    torch.manual_seed(0)
    pasted = half_of_the_classes(labels, 6)
    assert pasted[:, 0].equal(pasted[:, 1])
    assert pasted[:, 0].sum(1).eq(count).all()
    assert pasted[:, 0].any(0).tolist() == [label >= 0 for label in held]


def test_dacs_delivers_its_teacher(tmp_path):
    state = weights(train_tiny(tmp_path, *PIXELS, "method=dacs"))
    teacher = {key.removeprefix("teacher."): value for key, value in state.items() if key.startswith("teacher.")}
    assert_same({key: state[key] for key in teacher}, teacher)


def test_the_general_methods_do_segmentation():
    assert {"source_only", "target_only", "adabn", "dann", "mcd", "swd", "cycada", "self_ensembling"} <= set(SHARED)


@pytest.mark.parametrize("name", SHARED)
def test_trains_and_resumes_on_pixels_without_target_masks(name, tmp_path):
    settings = (*PIXELS, f"method={name}", "steps=6", "validations=1")
    whole = train_tiny(tmp_path / "whole", *settings)
    assert whole.results["metric"] == "miou"
    assert {"miou", "iou_red", "iou_green", "iou_blue"} <= set(whole.results["target"])
    supervised = whole.results["protocol"]["supervised"]
    resumed = train_in_pieces(tmp_path / "resumed", [4], *settings, f"data.shuffle_target_labels={not supervised}")
    assert_same(weights(resumed), weights(whole))
    assert (resumed.results["target"] == whole.results["target"]) == supervised


def test_a_frozen_trunk_is_evaluated_a_few_frames_at_a_time(tmp_path, monkeypatch):
    sizes, forward = set(), Trunk.forward
    monkeypatch.setattr(Trunk, "forward", lambda trunk, images: sizes.add(len(images)) or forward(trunk, images))
    monkeypatch.setitem(inference.PIXELS_PER_BATCH, "cpu", 4 * 64 * 96)
    network = ("backbone=fpn_resnet18", "backbone.model=test_resnet", "backbone.pretrained=false")
    train_tiny(tmp_path, "data=toy_pixels", "data.size=[64,96]", "method=source_only", *network, "backbone.frozen=true")
    assert max(sizes) == 4


def test_dacs_learns_the_toy_target(tmp_path):
    run = train_tiny(tmp_path, *PIXELS, "method=dacs", "steps=80", "optimizer.lr=0.03", "method.decay=0.8")
    assert run.results["target"]["miou"] > 0.8
