"""CyCADA and CoGAN: each step against plain torch, which networks each loss reaches, and the pictures."""

from copy import deepcopy

import pytest
import torch
from support import assert_same_parameters, bare_method, descend, train_tiny
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from uda_lightning.errors import UdaError
from uda_lightning.nets.generators import CoupledGenerators, Translator

CYCADA = ("method=cycada", "method.width=4", "method.blocks=1", "method.hidden=16")


def bce(logits, label):
    return binary_cross_entropy_with_logits(logits, torch.full_like(logits, label))


def standardised(images):
    deviation, mean = torch.std_mean(images, (1, 2, 3), correction=0, keepdim=True)
    return (images - mean) / deviation.clamp_min(0.01)


def changed(method, before):
    """The networks of which any weight or buffer differs."""
    old = before.state_dict()
    return {name.partition(".")[0] for name, value in method.state_dict().items() if not value.equal(old[name])}


def test_cycada_pixel_step():
    weights = ("method.weight=0.5", "method.cycle_weight=2", "method.semantic_weight=3")
    method, batch = bare_method(*CYCADA, *weights, stage=1, lr=0.01)
    plain, before = deepcopy(method), deepcopy(method)
    method.fit_translators(batch)

    source, target = batch.source, batch.target
    fake_target, fake_source = standardised(plain.to_target(source)), standardised(plain.to_source(target))
    gan = ((plain.target_critic(fake_target) - 1) ** 2).mean() + ((plain.source_critic(fake_source) - 1) ** 2).mean()
    cycle = (standardised(plain.to_source(fake_target)) - source).abs().mean()
    cycle += (standardised(plain.to_target(fake_source)) - target).abs().mean()
    semantic = cross_entropy(plain(fake_target), batch.labels)
    semantic += cross_entropy(plain(fake_source), plain(target).argmax(1))
    descend(0.5 * gan + 2 * cycle + 3 * semantic, plain.to_target, plain.to_source, lr=0.01)
    for critic, real, fake in ((plain.source_critic, source, fake_source), (plain.target_critic, target, fake_target)):
        descend((((critic(real) - 1) ** 2).mean() + (critic(fake.detach()) ** 2).mean()) / 2, critic, lr=0.01)
    assert_same_parameters(method, plain)
    # The classifier behind the semantic loss is the source's, and keeps even its BatchNorm statistics.
    assert changed(method, before) == {"to_target", "to_source", "source_critic", "target_critic"}


@pytest.mark.parametrize("only", ["weight", "cycle_weight", "semantic_weight", None])
def test_each_pixel_loss_alone_reaches_both_translators_and_no_classifier(only):
    weights = [f"method.{name}={int(name == only)}" for name in ("weight", "cycle_weight", "semantic_weight")]
    method, batch = bare_method(*CYCADA, *weights, stage=1)
    before = deepcopy(method)
    method.fit_translators(batch)
    translators = {"to_target", "to_source"} if only else set()
    assert changed(method, before) == translators | {"source_critic", "target_critic"}


def test_cycada_task_step_learns_from_translated_images():
    method, batch = bare_method(*CYCADA, stage=2)
    plain, before = deepcopy(method), deepcopy(method)
    method.fit_translated(batch)
    descend(cross_entropy(plain(standardised(plain.to_target(batch.source))), batch.labels), plain.encoder, plain.head)
    assert_same_parameters(method, plain)
    assert changed(method, before) == {"encoder", "head"}


@pytest.mark.parametrize("on_logits", [True, False])
@pytest.mark.parametrize("is_open", [True, False])
def test_cycada_feature_step_obeys_its_gate(on_logits, is_open):
    method, batch = bare_method(*CYCADA, "method.feature_weight=4", f"method.on_logits={on_logits}")
    plain = deepcopy(method)
    translated, critic = standardised(plain.to_target(batch.source)), plain.discriminator
    source, target = map(plain if on_logits else plain.encoder, (translated, batch.target))
    accuracy = ((critic(source) > 0).sum() + (critic(target) <= 0).sum()).item() / 32
    method.gate = accuracy - 0.01 if is_open else accuracy
    method.align_features(batch)

    descend((bce(critic(source.detach()), 1) + bce(critic(target.detach()), 0)) / 2, critic)
    if is_open:
        descend(cross_entropy(plain(translated), batch.labels) + 4 * bce(critic(target), 1), plain.encoder, plain.head)
    assert_same_parameters(method, plain)
    assert method.summary()["encoder_updates"] == is_open
    assert bool(method.summary()["warnings"]) != is_open


def test_a_gate_that_never_opens_is_reported_and_translations_are_saved(tmp_path):
    run = train_tiny(tmp_path, *CYCADA, "method.gate=1.0")
    assert run.results["details"]["encoder_updates"] == 0
    assert any("not adapted" in warning and "0 encoder updates" in warning for warning in run.results["warnings"])
    grids = {file.stem.rpartition("_")[0] for file in (tmp_path / "images").glob("*.png")}
    assert grids >= {"source_to_target", "target_to_source"}


@pytest.mark.parametrize("size", [(16, 24), (13, 30)])
def test_generators_make_images_of_any_size(size):
    assert Translator(3, 4, 1, skip=True)(torch.randn(2, 3, *size)).shape == (2, 3, *size)
    assert [images.shape for images in CoupledGenerators(3, size, 2)(torch.randn(2, 100))] == [(2, 3, *size)] * 2


@pytest.mark.parametrize("settings", [CYCADA, ("method=self_ensembling", "method.threshold=0")])
def test_the_same_classes_segment(settings, tmp_path):
    run = train_tiny(tmp_path, *settings, "data=toy_pixels", "backbone=toy_pixels", "steps=6")
    assert 0 < run.results["target"]["miou"] <= 1


def test_cogan_step():
    method, batch = bare_method("method=cogan", "method.width=2", "method.weight=0.3", "method.task_weight=2", lr=0.01)
    torch.nn.init.normal_(method.source_stem.weight, std=0.2)
    plain = deepcopy(method)
    torch.manual_seed(0)
    method.adapt(batch)

    first, *rest = plain.encoder.layers

    def features(source, target):
        shared = torch.nn.Sequential(*first[1:], *rest)
        source = shared(plain.source_stem(torch.cat([batch.source, standardised(source)])))
        target = shared(first[0](torch.cat([batch.target, standardised(target)])))
        return (source[:16], target[:16]), (source[16:], target[16:])

    torch.manual_seed(0)
    noise = torch.randn(2, 16, 100)
    real, fake = features(*plain.generators(noise[0]))
    loss = sum(bce(plain.critic(one), 1) for one in real) / 2 + sum(bce(plain.critic(one), 0) for one in fake) / 2
    loss += 2 * cross_entropy(plain.head(real[0]), batch.labels) + 0.3 * ((fake[0] - fake[1]) ** 2).sum() / 16
    descend(loss, plain.encoder, plain.source_stem, plain.critic, plain.head, lr=0.01)
    _, fake = features(*plain.generators(noise[1]))
    descend(sum(bce(plain.critic(one), 1) for one in fake), plain.generators, lr=0.01)
    assert_same_parameters(method, plain)


def test_cogan_saves_generated_pairs(tmp_path):
    train_tiny(tmp_path, "method=cogan", "method.width=2", "steps=2")
    assert len(list((tmp_path / "images").glob("generated_pairs_*.png"))) == 2


def test_cogan_refuses_joint_batches():
    with pytest.raises(UdaError, match="separate or mixed"):
        bare_method("method=cogan", "method.batch_norm=joint")
