"""One step of each adversarial and transport method against the same step in plain torch."""

from copy import deepcopy
from math import exp

import pytest
import torch
from scipy.optimize import linear_sum_assignment
from support import assert_same_parameters, bare_method, train_tiny
from torch.nn.functional import binary_cross_entropy, cross_entropy, interpolate, one_hot

from uda_lightning.errors import UdaError
from uda_lightning.losses.metric import triplet_loss
from uda_lightning.losses.separation import difference_loss, scale_invariant_error

RAMP = 2 / (1 + exp(-10 * 0.1)) - 1


def bce(logits, label):
    return binary_cross_entropy(logits.sigmoid(), torch.full_like(logits, label), reduction="none").flatten()


def domain(discriminator, source, target):
    return (bce(discriminator(source), 1).mean() + bce(discriminator(target), 0).mean()) / 2


def descend_together(*players):
    """Each player is a loss and the networks that minimise it. All gradients are taken before anyone moves."""
    moves = []
    for loss, *networks in players:
        parameters = [parameter for network in networks for parameter in network.parameters()]
        moves += zip(parameters, torch.autograd.grad(loss, parameters, retain_graph=True), strict=True)
    with torch.no_grad():
        for parameter, gradient in moves:
            parameter -= 0.1 * gradient


@pytest.mark.parametrize("entropy_weights", [True, False])
def test_cdan_step(entropy_weights):
    method, batch = bare_method(
        "method=cdan", "method.weight=0.7", f"method.entropy_weights={entropy_weights}", progress=0.1
    )
    with torch.no_grad():  # unsure predictions and a flat discriminator would hide the weights
        method.head[-1].weight *= 10
        method.discriminator[-1].weight *= 30
    plain = deepcopy(method)
    method.adapt(batch)

    def side(images, label):
        features = plain.encoder(images)
        p = plain.head(features).softmax(1).detach()
        weights = 1 + entropy_weights * (p * p.log()).sum(1).exp()
        verdicts = plain.discriminator(torch.einsum("nk,nd->nkd", p, features).flatten(1))
        return (weights / weights.sum()) @ bce(verdicts, label)

    task, game = cross_entropy(plain(batch.source), batch.labels), (side(batch.source, 1) + side(batch.target, 0)) / 2
    descend_together((task - 0.7 * RAMP * game, plain.encoder), (task, plain.head), (game, plain.discriminator))
    assert_same_parameters(method, plain)


@pytest.mark.parametrize("hidden", ["null", 16])
def test_mdd_step(hidden):
    method, batch = bare_method("method=mdd", "method.weight=0.7", f"method.hidden={hidden}", progress=0.1)
    plain = deepcopy(method)
    method.adapt(batch)
    source, target = plain.encoder(batch.source), plain.encoder(batch.target)
    task = cross_entropy(plain.head(source), batch.labels)
    chosen = plain.rival(target).softmax(1)[range(16), plain.head(target).argmax(1)]
    game = 4 * cross_entropy(plain.rival(source), plain.head(source).argmax(1)) - (1 - chosen).log().mean()
    descend_together((task - 0.7 * RAMP * game, plain.encoder), (task, plain.head), (game, plain.rival))
    assert_same_parameters(method, plain)


@pytest.mark.parametrize("policy", ["separate", "joint"])
def test_osbp_step(policy):
    method, batch = bare_method(
        "method=osbp", "data.open_set=true", "method.weight=0.7", "method.boundary=0.4", f"method.batch_norm={policy}"
    )
    plain = deepcopy(method)
    method.adapt(batch)
    images = batch.source, batch.target
    source, target = plain(torch.cat(images)).chunk(2) if policy == "joint" else map(plain, images)
    task = cross_entropy(source, batch.labels)
    game = 0.7 * binary_cross_entropy(target.softmax(1)[:, 4], torch.full((16,), 0.4))
    descend_together((task - game, plain.encoder), (task + game, plain.head))
    assert_same_parameters(method, plain)


def test_deepjdot_step():
    method, batch = bare_method("method=deepjdot", "method.weight=0.2", "method.label_weight=0.6")
    plain = deepcopy(method)
    method.adapt(batch)
    source, target = plain.encoder(batch.source), plain.encoder(batch.target)
    logits = plain.head(target)
    cost = (
        0.2 * torch.cdist(source, target) ** 2
        + 0.6 * torch.cdist(one_hot(batch.labels).float(), logits.softmax(1)) ** 2
    )
    _, partner = linear_sum_assignment(cost.detach())
    moved = 0.2 * (source - target[partner]).square().sum(1).mean() + 0.6 * cross_entropy(logits[partner], batch.labels)
    descend_together((cross_entropy(plain.head(source), batch.labels) + moved, plain.encoder, plain.head))
    assert_same_parameters(method, plain)


def test_dsn_step():
    weights = "method.weight=0.7", "method.reconstruction_weight=2", "method.difference_weight=3"
    method, batch = bare_method("method=dsn", *weights)
    plain = deepcopy(method)
    method.adapt(batch)
    shared = plain.encoder(batch.source), plain.encoder(batch.target)
    common = cross_entropy(plain.head(shared[0]), batch.labels)
    for images, code, encoder in zip((batch.source, batch.target), shared, plain.private, strict=True):
        original = interpolate(images, scale_factor=2)
        private = encoder(original)
        common += 2 * scale_invariant_error(plain.decoder(code + private), original) + 3 * difference_loss(
            private, code
        )
    game = 0.7 * domain(plain.discriminator, *shared)
    descend_together(
        (common - game, plain.encoder), (common, plain.head, plain.private, plain.decoder), (game, plain.discriminator)
    )
    assert_same_parameters(method, plain)


def test_adda_step_on_logits_adapts_the_head_against_a_frozen_copy():
    method, batch = bare_method("method=adda", "method.logits=true", "method.weight=0.7")
    plain = deepcopy(method)
    method.adapt(batch)
    source, target = plain.source_head(plain.source_encoder(batch.source)), plain(batch.target)
    descend_together((domain(plain.discriminator, source, target.detach()), plain.discriminator))
    descend_together((0.7 * bce(plain.discriminator(target), 1).mean(), plain.encoder, plain.head))
    assert_same_parameters(method, plain)


def test_m_adda_source_step():
    method, batch = bare_method("method=m_adda", stage=0)
    plain = deepcopy(method)
    method.stages()[0].step(batch)
    descend_together(
        (triplet_loss(plain.head.project(plain.encoder(batch.source)), batch.labels), plain.encoder, plain.head)
    )
    assert_same_parameters(method, plain)


@pytest.mark.parametrize("moves_encoder", [True, False])
def test_m_adda_target_step(moves_encoder):
    method, batch = bare_method(
        "method=m_adda", "method.weight=0.7", "method.magnet_weight=0.3", f"method.magnet_moves_encoder={moves_encoder}"
    )
    method.centres.normal_()
    plain = deepcopy(method)
    method.adapt(batch)
    source, target = plain.source_encoder(batch.source), plain.encoder(batch.target)
    descend_together((domain(plain.discriminator, source, target.detach()), plain.discriminator))
    magnet = 0.3 * torch.cdist(plain.head.project(target), plain.centres).square().amin(1).mean()
    confusion = 0.7 * bce(plain.discriminator(target), 1).mean()
    descend_together((confusion + moves_encoder * magnet, plain.encoder), (magnet, plain.head))
    assert_same_parameters(method, plain)


@pytest.mark.parametrize("opponents", ["source_target", "easy_hard"])
def test_stepwise_retraining_step(opponents):
    method, batch = bare_method("method=stepwise", "method.weight=0.7", f"method.opponents={opponents}")
    method.easy.copy_(torch.arange(37) % 3 == 0)
    method.after.predictions("adversarial").copy_(torch.arange(37) % 4)
    plain = deepcopy(method)
    method.retrain(batch)
    target, easy = plain.encoder(batch.target), batch.target_index % 3 == 0
    model, pupil = (
        (target[easy], target[~easy]) if opponents == "easy_hard" else (plain.source_encoder(batch.source), target)
    )
    descend_together((domain(plain.discriminator, model.detach(), pupil.detach()), plain.discriminator))
    pseudo = cross_entropy(plain.head(target)[easy], batch.target_index[easy] % 4)
    descend_together((pseudo + 0.7 * bce(plain.discriminator(pupil), 1).mean(), plain.encoder, plain.head))
    assert_same_parameters(method, plain)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["method=osbp"], "office31_open"),
        (["method=osbp", "data.open_set=true", "method.boundary=1"], "method.boundary"),
        (["method=m_adda", "method.neighbours=0"], "method.neighbours"),
        (["method=stepwise", "method.thresholds=[99,97]"], "method.thresholds"),
        (["method=stepwise", "method.opponents=easy"], "easy_hard"),
    ],
)
def test_unusable_settings_are_refused_and_leave_nothing(overrides, message, tmp_path):
    with pytest.raises(UdaError, match=message):
        train_tiny(tmp_path / "run", *overrides)
    assert not (tmp_path / "run").exists()
