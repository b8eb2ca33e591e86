"""One step of each statistics method against plain torch, and what their stages leave behind."""

from copy import deepcopy

import pytest
import torch
from lightning import Callback
from support import CONFIGS, assert_same, assert_same_parameters, bare_method, descend, train_tiny, weights
from torch import nn
from torch.nn.functional import cross_entropy, instance_norm

from uda_lightning import train
from uda_lightning.engine.inference import infer
from uda_lightning.errors import UdaError
from uda_lightning.losses.moments import recolouring
from uda_lightning.nets.exemplars import Exemplars
from uda_lightning.nets.normalization import batch_norms, source_statistics

# Half way up the ramp, for an effective weight of 0.4.
HALF_RAMPED = ("method.weight=0.8", "method.ramp=[0.25,0.75]")


def distances(points):
    return (points[:, None] - points).square().sum(2)


def kernels(source, target):
    squared = distances(torch.cat([source, target]))
    spread = squared.detach()[~torch.eye(32, dtype=torch.bool)].mean()
    return sum(torch.exp(-squared / (2**j * spread)) for j in range(-2, 3))


def estimate(kernel, weights=None):
    weights, others = torch.ones(16) if weights is None else weights, ~torch.eye(16, dtype=torch.bool)
    pairs = torch.outer(weights, weights)[others]
    within_source = kernel[:16, :16][others] @ pairs / pairs.sum()
    return within_source + kernel[16:, 16:][others].mean() - 2 * kernel[:16, 16:].mean(1) @ weights / weights.sum()


def means_apart(source, target):
    return (source.mean(0) - target.mean(0)).square().sum()


def central_moments(source, target):
    higher = (((source - source.mean(0)) ** k).mean(0) - ((target - target.mean(0)) ** k).mean(0) for k in range(2, 6))
    return (source.mean(0) - target.mean(0)).norm() + sum(gap.norm() for gap in higher)


def forward(model, batch, joint=False):
    """(source, target) features and (source, target) logits."""
    if joint:
        features = model.encoder(torch.cat([batch.source, batch.target]))
        return features.chunk(2), model.head(features).chunk(2)
    features = model.encoder(batch.source), model.encoder(batch.target)
    return features, [model.head(side) for side in features]


PENALTIES = {
    "ddc method.layers=[features]": lambda f, z: means_apart(*f),
    "ddc method.layers=[probabilities]": lambda f, z: means_apart(z[0].softmax(1), z[1].softmax(1)),
    "dan": lambda f, z: estimate(kernels(*f)) + estimate(kernels(*z)),
    "jan": lambda f, z: estimate(kernels(*f) * torch.exp(-distances(torch.cat(z).softmax(1)) / 1.69)),
    "coral method.layers=[logits]": lambda f, z: (z[0].T.cov() - z[1].T.cov()).square().sum() / (4 * 4**2),
    "cmd": lambda f, z: central_moments(*f),
}


@pytest.mark.parametrize("name", PENALTIES)
@pytest.mark.parametrize("policy", ["separate", "joint"])
def test_single_penalty_step(name, policy):
    method, batch = bare_method(*f"method={name}".split(), *HALF_RAMPED, f"method.batch_norm={policy}")
    plain = deepcopy(method)
    losses = method.adapt(batch)
    features, logits = forward(plain, batch, policy == "joint")
    penalty = PENALTIES[name](features, logits)
    torch.testing.assert_close(losses["penalty"], penalty)
    descend(cross_entropy(logits[0], batch.labels) + 0.4 * penalty, plain.encoder, plain.head)
    assert_same_parameters(method, plain)


@pytest.mark.parametrize(
    ("ramp", "expected"), [("[0.25,0.75]", [0, 0, 0.5, 1]), ("[0,0]", [1, 1, 1, 1]), ("[0.4,0.4]", [0, 0, 1, 1])]
)
def test_ramp(ramp, expected):
    method, _ = bare_method("method=dan", f"method.ramp={ramp}")
    method.progress = torch.tensor([0, 0.25, 0.5, 0.9])
    assert method.ramped(1.0).tolist() == expected


def test_cmd_matches_bounded_features():
    method, batch = bare_method("method=cmd")
    features = method.embed(batch.source)
    assert features.min() > 0 and features.max() < 1


@pytest.mark.parametrize(("entropy_weight", "residual"), [(0.6, True), (0.6, False), (0, False)])
def test_rtn_step_and_its_ablations(entropy_weight, residual):
    switches = f"method.entropy_weight={entropy_weight}", f"method.residual={residual}"
    method, batch = bare_method("method=rtn", *HALF_RAMPED, *switches)
    assert (method.residual is not None) == residual
    for parameter in method.residual.parameters() if residual else ():
        nn.init.normal_(parameter)
    plain = deepcopy(method)
    method.adapt(batch)
    features, (source, target) = forward(plain, batch)
    fused = [(f[:, :, None] * z[:, None]).flatten(1) for f, z in zip(features, (source, target), strict=True)]
    task = cross_entropy(source + plain.residual(source) if residual else source, batch.labels)
    entropy = torch.distributions.Categorical(logits=target).entropy().mean()
    descend(task + 0.4 * estimate(kernels(*fused)) + entropy_weight / 2 * entropy, plain)
    assert_same_parameters(method, plain)
    assert_same(method.eval()(batch.target), method.head(method.encoder(batch.target)))


@pytest.mark.parametrize("labelled", [True, False])
def test_wdan_step(labelled):
    method, batch = bare_method("method=wdan", *HALF_RAMPED, "method.pseudo_label_weight=0.6")
    method.class_weights.copy_(torch.tensor([0.4, 1, 2, 3]))
    if labelled:
        method.pseudo_labels.copy_(torch.arange(37) % 3)
    plain = deepcopy(method)
    method.adapt(batch)
    features, logits = forward(plain, batch)
    penalty = sum(estimate(kernels(*layer), plain.class_weights[batch.labels]) for layer in (features, logits))
    pseudo = cross_entropy(logits[1], batch.target_index % 3) if labelled else 0
    descend(cross_entropy(logits[0], batch.labels) + 0.4 * penalty + 0.3 * pseudo, plain)
    assert_same_parameters(method, plain)
    assert_same(method.drawn, batch.labels.bincount())


def test_wdan_weighs_classes_by_their_predicted_share_within_limits(monkeypatch):
    method, _ = bare_method("method=wdan", "method.limit=3")
    guesses = torch.tensor([0] * 20 + [1] * 10 + [2] * 7)
    outputs = type("Outputs", (), {"logits": torch.eye(4)[guesses]})
    monkeypatch.setattr(method, "survey_target", lambda: outputs)
    method.relabel()
    assert method.class_weights.tolist() == [1, 1, 1, 1] and (method.pseudo_labels == -1).all()
    method.drawn.copy_(torch.tensor([10, 20, 30, 40]))
    method.relabel()
    assert_same(method.pseudo_labels, guesses)
    assert method.class_weights.tolist() == pytest.approx([3, 10 / 37 / 0.2, 7 / 37 / 0.3, 1 / 3])


def test_dtml_step_leaves_the_head_alone():
    settings = "method.weight=3", "method.separation=0.7", "method.same_class=2", "method.hidden=8"
    method, batch = bare_method("method=dtml", *settings)
    plain = deepcopy(method)
    method.adapt(batch)
    source, target = (plain.metric(plain.encoder(side)) for side in (batch.source, batch.target))
    rows = list(zip(distances(source), batch.labels, strict=True))
    within = torch.cat([row[batch.labels == label].sort().values[1:3] for row, label in rows]).mean()
    between = torch.cat([row[batch.labels != label].sort().values[:10] for row, label in rows]).mean()
    descend((within - 0.7 * between + 3 * means_apart(source, target)) / 8, plain.encoder, plain.metric)
    assert_same_parameters(method, plain)


class Keep(Callback):
    """The method and its data, and its state at the end of each stage."""

    def __init__(self):
        self.states = {}

    def on_train_batch_end(self, trainer, method, *_):
        self.method, self.domains = method, trainer.datamodule.domains
        self.states[method.stage_at(method.steps_done - 1)[0].name] = deepcopy(method.state_dict())

    def changed(self, before, after):
        return {key for key, value in self.states[before].items() if not value.equal(self.states[after][key])}

    def images(self, split):
        return self.method.views.plain(torch.from_numpy(split.take(torch.arange(len(split)).numpy())))


def kept(out, *overrides):
    keep = Keep()
    train_tiny(out, *overrides, callbacks=[keep])
    keep.method.eval()
    return keep


def test_dtml_predicts_the_class_of_the_nearest_source_image(tmp_path):
    keep = kept(tmp_path, "method=dtml")
    method, target = keep.method, keep.images(keep.domains.target)
    with source_statistics(method):
        source = method.metric(method.encoder(keep.images(keep.domains.source)))
    nearest = torch.cdist(method.metric(method.encoder(target)), source).argmin(1)
    assert method(target).argmax(1).tolist() == keep.domains.source.labels[nearest].tolist()


def test_a_class_without_exemplars_is_never_predicted():
    exemplars = Exemplars(classes=3, per_class=2, width=4)
    exemplars.remember(-torch.ones(4, 4), torch.tensor([0, 2, 2, 2]))
    logits = exemplars(torch.ones(1, 4))[0]
    assert logits[1] < logits[0] == logits[2]


@pytest.mark.parametrize(("untied", "count"), [("null", 5), (2, 2)])
def test_two_stream_step(untied, count):
    method, batch = bare_method(
        "method=two_stream", "method.weight=0.4", "method.coupling=0.7", f"method.untied={untied}"
    )
    twins = method.source_stream.twins
    assert len(twins) == count
    with torch.no_grad():
        for parameter in method.source_stream.parameters():
            parameter += 0.005 * torch.randn_like(parameter)
    plain = deepcopy(method)
    method.adapt(batch)

    # A whole second encoder, which shares all but the last convolutions.
    second = deepcopy(plain.encoder, {id(parameter): parameter for parameter in plain.encoder.parameters()})
    convolutions = [layer for layer in second.modules() if isinstance(layer, nn.Conv2d)]
    drift = 0
    for layer, twin in zip(convolutions[-count:], plain.source_stream.twins, strict=True):
        target_weight, layer.weight = layer.weight, twin.weights["weight"]
        drift = drift + torch.exp((twin.scale * layer.weight + twin.shift - target_weight).square().sum()) - 1
    source, target = second(batch.source), plain.encoder(batch.target)
    descend(
        cross_entropy(plain.head(source), batch.labels) + 0.4 * estimate(kernels(source, target)) + 0.7 * drift, plain
    )
    assert_same_parameters(method, plain)


def test_two_streams_start_equal_and_their_regulariser_cannot_overflow():
    method, batch = bare_method("method=two_stream", lr=1e-9)
    with torch.no_grad():
        for parameter in method.encoder.parameters():
            parameter += 10
    assert 1e3 < method.adapt(batch)["drift"] < torch.inf
    method, batch = bare_method("method=two_stream")
    method.fit_source(batch)
    assert method.source_stream.distances(method.encoder).min() > 0
    with torch.no_grad():
        method.stages()[1].begin()
    assert method.adapt(batch)["drift"] == 0


@pytest.mark.parametrize("shape", [(16, 3), (16, 3, 5, 4)])
def test_adabn_averages_plain_target_batches_without_dropout(shape):
    method, batch = bare_method("method=adabn")
    inputs = list(3 + 2 * torch.randn(3, *shape, generator=torch.Generator().manual_seed(0)))
    layer = nn.BatchNorm1d(3) if len(shape) == 2 else nn.BatchNorm2d(3)
    method.encoder, method.head = nn.Dropout(0.5), layer
    remaining = iter(inputs)
    method.views.plain = lambda _: next(remaining)
    for _ in inputs:
        method.measure(batch)
    by_channel = torch.stack([values.transpose(0, 1).flatten(1) for values in inputs])
    torch.testing.assert_close(layer.running_mean, by_channel.mean(2).mean(0))
    torch.testing.assert_close(layer.running_var, by_channel.var(2).mean(0))
    assert layer.momentum == 0.1 and method.encoder.training


def test_adabn_changes_only_statistics_and_keeps_the_sources(tmp_path):
    keep = kept(tmp_path / "adabn", "method=adabn", "method.source_share=3")
    before, after = keep.states["source"], keep.states["statistics"]
    assert_same(before, weights(train_tiny(tmp_path / "source", "method=source_only", "steps=9")))
    assert not keep.changed("source", "statistics") & dict(keep.method.named_parameters()).keys()
    for key in (key for key in before if key.endswith((".running_mean", ".running_var"))):
        assert not after[key].equal(before[key])
        assert_same(after[key.replace(".running", ".source_running")], before[key])
    assert {int(layer.num_batches_tracked) for layer in batch_norms(keep.method)} == {3}


def test_adabn_coral_step():
    method, batch = bare_method("method=adabn_coral")
    method.matrix.normal_()
    method.offset.normal_()
    plain = deepcopy(method)
    method.refit(batch)
    descend(
        cross_entropy(plain.head(plain.encoder(batch.source) @ plain.matrix + plain.offset), batch.labels), plain.head
    )
    assert_same_parameters(method, plain)


def test_adabn_coral_moves_source_features_onto_the_target_and_refits_only_the_head(tmp_path):
    keep = kept(tmp_path, "method=adabn_coral", "method.ridge=0.5")
    method = keep.method
    assert {key.split(".")[0] for key in keep.changed("statistics", "refit")} == {"head", "matrix", "offset"}
    source = infer(method, keep.domains.source, source=True).features
    expected = recolouring(source, infer(method, keep.domains.target).features, 0.5)
    torch.testing.assert_close((method.matrix, method.offset), expected)


def test_instance_norm_keeps_the_affine_parameters_and_ignores_the_batch():
    method, batch = bare_method("method=source_only", "backbone.norm=instance")
    assert not batch_norms(method.encoder) and len(batch_norms(method.head)) == 1
    convolution, (norm,), _ = method.encoder.layers[0]
    nn.init.normal_(norm.weight)
    nn.init.normal_(norm.bias)
    maps = convolution(batch.source)
    torch.testing.assert_close(norm(maps), instance_norm(maps, weight=norm.weight, bias=norm.bias))
    in_training = method.encoder(batch.source)
    torch.testing.assert_close(method.encoder.eval()(batch.source[:1]), in_training[:1])
    before = norm.weight.clone()
    method.train().fit_source(batch)
    assert not norm.weight.equal(before)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("method=dan method.layers=[logit]", "Did you mean 'logits'"),
        ("method=dan method.layers=logits", "must be a list"),
        ("method=jan method.ramp=[0.5,0.1]", "two rising shares"),
        ("method=jan method.ramp=0.5", "two rising shares"),
        ("method=wdan method.limit=0.5", "1 or more"),
        ("method=two_stream method.untied=0", "null for all"),
        ("method=two_stream method.batch_norm=joint", "cannot share a batch"),
        ("method=adabn method.batch_norm=joint", "separate statistics"),
    ],
)
def test_bad_settings_are_explained(overrides, message):
    with pytest.raises(UdaError, match=message):
        bare_method(*overrides.split())


@pytest.mark.parametrize("settings", [["method=adabn"], ["method=source_only", "backbone.norm=instance"]])
def test_a_network_without_batch_norm_is_refused(settings, tmp_path):
    with pytest.raises(UdaError, match="needs a network with BatchNorm"):
        train("data=toy", "backbone=lenet", *settings, config_dirs=[CONFIGS], out=tmp_path)


def test_adabn_adapts_a_segmentation_network(tmp_path):
    keep = Keep()
    settings = "method=adabn", "data=toy_pixels", "backbone=toy_pixels", "steps=4", "validations=1", "report=false"
    train(*settings, "trainer.accelerator=cpu", config_dirs=[CONFIGS], out=tmp_path, callbacks=[keep])
    changed = keep.changed("source", "statistics")
    assert any(key.endswith(".running_var") for key in changed)
    assert not changed & dict(keep.method.named_parameters()).keys()
