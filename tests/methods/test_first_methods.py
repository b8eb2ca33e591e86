"""One step of each method against the same step in plain torch."""

from copy import deepcopy
from math import exp

import pytest
import torch
from support import assert_same, assert_same_parameters, bare_method, descend, train_tiny, weights
from torch.nn.functional import binary_cross_entropy, cross_entropy

from uda_lightning.losses.discrepancy import l1_discrepancy, sliced_wasserstein


def bce(logits, label):
    return binary_cross_entropy(logits.sigmoid(), torch.full_like(logits, label))


def test_source_only_step():
    method, batch = bare_method("method=source_only")
    plain = deepcopy(method)
    method.fit_source(batch)
    descend(cross_entropy(plain.head(plain.encoder(batch.source)), batch.labels), plain)
    assert_same_parameters(method, plain)


def test_source_only_never_sees_the_target(tmp_path):
    real, noise = (
        train_tiny(tmp_path / flag, "method=source_only", f"data.noise_target={flag}") for flag in ("false", "true")
    )
    assert_same(weights(real), weights(noise))


@pytest.mark.parametrize(("name", "source_weight"), [("target_only", 0), ("finetune", 1)])
def test_supervised_baselines_step(name, source_weight):
    method, batch = bare_method(f"method={name}")
    plain = deepcopy(method)
    method.adapt(batch)
    supervised = cross_entropy(plain(batch.target), batch.stored["supervised_labels"])
    descend(supervised + source_weight * cross_entropy(plain(batch.source), batch.labels), plain)
    assert_same_parameters(method, plain)


def test_dann_step():
    method, batch = bare_method("method=dann", "method.weight=0.7", progress=0.1)
    plain = deepcopy(method)
    method.adapt(batch)

    def losses(model):
        source, target = model.encoder(batch.source), model.encoder(batch.target)
        domain = (bce(model.discriminator(source), 1) + bce(model.discriminator(target), 0)) / 2
        return cross_entropy(model.head(source), batch.labels), domain

    opponent = deepcopy(plain)
    descend(losses(opponent)[1], opponent.discriminator)
    task, domain = losses(plain)
    descend(task - 0.7 * (2 / (1 + exp(-1)) - 1) * domain, plain.encoder, plain.head)
    plain.discriminator = opponent.discriminator
    assert_same_parameters(method, plain)


def test_adda_step():
    method, batch = bare_method("method=adda")
    plain = deepcopy(method)
    method.adapt(batch)
    source, target = plain.source_encoder(batch.source), plain.encoder(batch.target)
    descend(
        (bce(plain.discriminator(source), 1) + bce(plain.discriminator(target.detach()), 0)) / 2, plain.discriminator
    )
    descend(bce(plain.discriminator(target), 1), plain.encoder)
    assert_same_parameters(method, plain)


def plain_l1(first, second):
    return (first.softmax(1) - second.softmax(1)).abs().mean()


def plain_sliced(first, second):
    directions = torch.randn(128, 4)
    directions = (directions / directions.norm(dim=1, keepdim=True)).T
    return ((first.softmax(1) @ directions).sort(0)[0] - (second.softmax(1) @ directions).sort(0)[0]).square().mean()


@pytest.mark.parametrize(("name", "discrepancy"), [("mcd", plain_l1), ("swd", plain_sliced)])
@pytest.mark.parametrize("policy", ["separate", "joint"])
def test_two_head_step(name, discrepancy, policy):
    method, batch = bare_method(f"method={name}", "method.weight=1", f"method.batch_norm={policy}")
    plain = deepcopy(method)
    torch.manual_seed(0)
    method.adapt(batch)

    def logits(side):
        images = torch.cat([batch.source, batch.target]) if policy == "joint" else (batch.source, batch.target)[side]
        features = plain.encoder(images)
        return [head(features).chunk(2)[side] if policy == "joint" else head(features) for head in plain.head]

    def source_loss():
        return sum(cross_entropy(one, batch.labels) for one in logits(0))

    torch.manual_seed(0)
    descend(source_loss(), plain.encoder, plain.head)
    descend(source_loss() - discrepancy(*logits(1)), plain.head)
    for _ in range(4):
        descend(discrepancy(*logits(1)), plain.encoder)
    assert_same_parameters(method, plain)


def test_discrepancies_treat_pixels_as_samples():
    first, second = torch.randn(2, 3, 4, 5, 6, generator=torch.Generator().manual_seed(0))
    flat = [maps.permute(0, 2, 3, 1).reshape(-1, 4) for maps in (first, second)]
    torch.testing.assert_close(l1_discrepancy(first, second), plain_l1(*flat))
    torch.manual_seed(0)
    expected = plain_sliced(*flat)
    torch.manual_seed(0)
    torch.testing.assert_close(sliced_wasserstein(first.softmax(1), second.softmax(1)), expected)
