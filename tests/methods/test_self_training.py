"""The self-training losses against their formulas, and one step of each method against plain torch."""

import shutil
from copy import deepcopy
from math import cos, log, pi

import pytest
import torch
from support import assert_same, assert_same_parameters, bare_method, descend, train_tiny, weights
from torch import nn
from torch.nn.functional import binary_cross_entropy, binary_cross_entropy_with_logits, cross_entropy

from uda_lightning.errors import UdaError
from uda_lightning.losses.class_confusion import class_confusion
from uda_lightning.losses.consistency import class_balance, cosine_ramp, squared_consistency, virtual_adversarial
from uda_lightning.methods.shot import centroid_labels
from uda_lightning.nets.teacher import Teacher
from uda_lightning.run.model import load_model


def random(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def plain_entropy(p):
    return -(p * p.log()).sum(-1)


def plain_kl(fixed, logits):
    p = fixed.detach().softmax(1)
    return (p * (p.log() - logits.log_softmax(1))).sum(1).mean()


def statistics(network):
    return {name: value for name, value in network.named_buffers() if ".running_" in name}


def test_cosine_ramp_is_adamatchs():
    for done in (0.0, 0.1, 0.5, 0.9):
        assert cosine_ramp(torch.tensor(done), 0.5).item() == pytest.approx(
            0.5 - cos(min(pi, 2 * pi * done)) / 2, abs=1e-6
        )
    assert cosine_ramp(torch.tensor(0.0), 0) == 1


def test_consistency_averages_over_the_whole_batch_and_treats_pixels_as_samples():
    logits, teacher, mask = random(2, 3, 2, 2), random(2, 3, 2, 2, seed=1).softmax(1), random(2, 2, 2, seed=2) > 0
    total = sum(
        (logits[n, :, y, x].softmax(0) - teacher[n, :, y, x]).square().sum() / 3 for n, y, x in mask.nonzero().tolist()
    )
    torch.testing.assert_close(squared_consistency(logits, teacher, mask), total / 8)


def test_class_balance_formula():
    expected = -sum(log(share) / 3 + 2 * log(1 - share) / 3 for share in (0.2, 0.3, 0.5))
    assert class_balance(torch.tensor([0.2, 0.3, 0.5])).item() == pytest.approx(expected, rel=1e-4)


def test_teacher_averages_trained_weights_and_keeps_its_own_statistics():
    encoder, head = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3)), nn.Linear(3, 2)
    teacher = Teacher(encoder, head)
    before = deepcopy(teacher)
    descend(head(encoder(random(5, 3))).square().sum(), encoder, head)
    teacher.follow(encoder, head, 0.9)
    student = [*encoder.parameters(), *head.parameters()]
    for new, old, followed in zip(teacher.parameters(), before.parameters(), student, strict=True):
        torch.testing.assert_close(new, 0.9 * old + 0.1 * followed)
    assert_same(statistics(teacher), statistics(before))


def test_self_ensembling_step():
    settings = ("weight=30", "balance_weight=0.01", "threshold=0.35", "decay=0.9")
    method, batch = bare_method("method=self_ensembling", *(f"method.{setting}" for setting in settings))
    nn.init.normal_(method.teacher.head[-1].weight, std=0.05)
    plain = deepcopy(method)
    method.adapt(batch)

    taught = plain.teacher.head(plain.teacher.encoder(batch.target)).softmax(1)
    mask = (taught.max(1)[0] > 0.35).float()
    assert 0 < mask.mean() < 1
    p = plain.head(plain.encoder(batch.target)).softmax(1)
    consistency = (mask * ((p - taught) ** 2).mean(1)).mean()
    balance = mask.mean() * binary_cross_entropy(p.mean(0), torch.full((4,), 0.25), reduction="sum")
    task = cross_entropy(plain.head(plain.encoder(batch.source)), batch.labels)
    descend(task + 30 * (consistency + 0.01 * balance), plain.encoder, plain.head)
    for name, weight in plain.teacher.named_parameters():
        weight.data = 0.9 * weight + 0.1 * plain.get_parameter(name)
    assert_same_parameters(method, plain)
    # The user receives the teacher, whose statistics come from one target batch.
    assert_same(statistics(method.teacher), statistics(plain.teacher))
    assert_same(method.eval()(batch.target), method.teacher(batch.target))


@pytest.mark.parametrize(("threshold", "warned"), [(1.0, True), (0.0, False)])
def test_a_teacher_that_is_never_confident_is_reported(threshold, warned):
    method, batch = bare_method("method=self_ensembling", f"method.threshold={threshold}")
    method.adapt(batch)
    assert bool(method.summary()["warnings"]) == warned


def test_adamatch_step():
    settings = ("batch_norm=joint", "decay=0", "threshold=1.0", "weight=2", "warmup=0.5")
    method, batch = bare_method("method=adamatch", *(f"method.{setting}" for setting in settings), progress=0.25)
    plain = deepcopy(method)
    torch.manual_seed(0)
    method.adapt(batch)

    torch.manual_seed(0)
    together = plain(torch.cat([batch.source, batch.source, batch.target, batch.target]))
    share = torch.rand(32, 4)
    source = share * together[:32] + (1 - share) * plain(torch.cat([batch.source, batch.source]))
    weak_source, weak = source[:16].softmax(1).detach(), together[32:48].softmax(1).detach()
    aligned = weak * weak_source.mean(0) / weak.mean(0)
    aligned /= aligned.sum(1, keepdim=True)
    kept = aligned.max(1)[0] >= weak_source.max(1)[0].mean()
    assert 0 < kept.sum() < 16
    target = cross_entropy(together[48:][kept], aligned.argmax(1)[kept], reduction="sum") / 16
    descend(2 * cross_entropy(source, batch.labels.repeat(2)) + 2 * 0.5 * target, plain)
    assert_same_parameters(method, plain)


def plain_confusion(logits):
    p = (logits / 2.5).softmax(1)
    certainty = 1 + (-plain_entropy(p.detach())).exp()
    certainty = len(p) * certainty / certainty.sum()
    classes = range(p.shape[1])
    pairs = [[(certainty * p[:, j] * p[:, k]).sum() for k in classes] for j in classes]
    return sum(pairs[j][k] / sum(pairs[j]) for j in classes for k in classes if j != k) / len(classes)


def test_class_confusion_formula():
    logits = 4 * random(9, 5)
    torch.testing.assert_close(class_confusion(logits), plain_confusion(logits))


def test_mcc_step():
    method, batch = bare_method("method=mcc", "method.weight=5", "method.warmup=0")
    plain = deepcopy(method)
    method.adapt(batch)
    descend(cross_entropy(plain(batch.source), batch.labels) + 5 * plain_confusion(plain(batch.target)), plain)
    assert_same_parameters(method, plain)


def test_vat_finds_the_worst_direction_of_a_linear_model():
    model, inputs = nn.Linear(20, 2), random(6, 20)
    worst = (model.weight[0] - model.weight[1]).detach()
    moves = 0.01 * inputs.norm(dim=1, keepdim=True) * worst / worst.norm()
    torch.manual_seed(0)
    loss = virtual_adversarial(model, inputs, model(inputs), 0.01)
    torch.testing.assert_close(loss, plain_kl(model(inputs), model(inputs + moves)), rtol=0.03, atol=0)


def plain_vat(model, images, logits, radius):
    def scaled(direction):
        norms = [tensor.square().sum((1, 2, 3), keepdim=True).sqrt() for tensor in (images, direction)]
        return direction * radius * norms[0] / norms[1]

    model = deepcopy(model, {id(parameter): parameter for parameter in model.parameters()})  # other buffers
    move = scaled(torch.randn_like(images)).requires_grad_()
    (gradient,) = torch.autograd.grad(plain_kl(logits, model(images + move)), move)
    return plain_kl(logits, model(images + scaled(gradient)))


def bce(logits, label):
    return binary_cross_entropy_with_logits(logits, torch.full_like(logits, label))


def test_vada_step():
    settings = ("weight=0.3", "warmup=0", "source_weight=0.7", "domain_weight=2", "radius=0.2")
    method, batch = bare_method("method=dirt_t", *(f"method.{setting}" for setting in settings), stage=0)
    plain, clean = deepcopy(method), deepcopy(method)
    torch.manual_seed(0)
    method.vada(batch)

    torch.manual_seed(0)
    source, target = plain.encoder(batch.source), plain.encoder(batch.target)
    on_source, on_target = plain.head(source), plain.head(target)
    loss = cross_entropy(on_source, batch.labels) + 0.7 * plain_vat(plain, batch.source, on_source, 0.2)
    loss += 0.3 * (plain_entropy(on_target.softmax(1)).mean() + plain_vat(plain, batch.target, on_target, 0.2))
    critic = plain.discriminator
    descend(loss + bce(critic(source), 0) + bce(critic(target), 1), plain.encoder, plain.head)
    descend((bce(critic(source.detach()), 1) + bce(critic(target.detach()), 0)) / 2, critic)
    assert_same_parameters(method, plain)
    clean(batch.target)
    assert_same(statistics(method), statistics(clean))


def test_dirt_t_step_needs_no_source_and_leaves_the_teacher_alone():
    method, batch = bare_method("method=dirt_t", "method.weight=0.5", "method.teacher_weight=3", "method.radius=0.2")
    method(batch.target)
    method.teach()
    plain, teacher = deepcopy(method), deepcopy(method).eval()
    del batch.stored["source"]
    torch.manual_seed(0)
    method.refine(batch)

    torch.manual_seed(0)
    logits = plain(batch.target)
    loss = plain_entropy(logits.softmax(1)).mean() + plain_vat(plain, batch.target, logits, 0.2)
    descend(0.5 * (loss + 3 * plain_kl(teacher(batch.target), logits)), plain.encoder, plain.head)
    assert_same_parameters(method, plain)
    assert_same(method.teacher.state_dict(), plain.teacher.state_dict())


def test_centroid_labels_formula():
    features, logits = random(40, 6), random(40, 5, seed=1)
    unit = features / features.norm(dim=1, keepdim=True)

    def nearest(centroids):
        return [max(centroids, key=lambda k: torch.cosine_similarity(row, centroids[k], 0)) for row in unit]

    first = torch.tensor(nearest({k: (logits.softmax(1)[:, k, None] * unit).sum(0) for k in range(5)}))
    expected = nearest({k: unit[first == k].mean(0) for k in first.unique().tolist()})
    assert centroid_labels(features, logits).tolist() == expected != first.tolist()


def test_shot_steps():
    method, batch = bare_method("method=shot", stage=0)
    plain = deepcopy(method)
    method.fit_source(batch)
    smoothed = 0.9 * torch.eye(4)[batch.labels] + 0.1 / 4
    descend(-(smoothed * plain(batch.source).log_softmax(1)).sum(1).mean(), plain)
    assert_same_parameters(method, plain)

    method, batch = bare_method("method=shot", "method.weight=2", "method.label_weight=0.3")
    method.pseudo_labels.copy_(torch.arange(37) % 3)
    plain = deepcopy(method)
    del batch.stored["source"]
    method.adapt(batch)
    p = plain(batch.target).softmax(1)
    labelling = cross_entropy(p.log(), batch.target_index % 3)
    descend(2 * (plain_entropy(p).mean() - plain_entropy(p.mean(0))) + 0.3 * labelling, plain.encoder)
    assert_same_parameters(method, plain)
    assert_same(method.head.state_dict(), plain.head.state_dict())


def test_shot_starts_from_a_finished_run_and_keeps_its_head(tmp_path):
    old = train_tiny(tmp_path / "old", "method=source_only")
    before = weights(old)
    new = train_tiny(tmp_path / "new", "method=shot", f"method.start={old.folder}", "report=true")
    after = weights(new)
    assert_same(*({name: value for name, value in state.items() if "head" in name} for state in (before, after)))
    assert not before["encoder.layers.0.0.weight"].equal(after["encoder.layers.0.0.weight"])
    assert {row["stage"] for row in new.metrics} == {"transfer"}
    assert new.results["protocol"]["images"]["source"] == 0
    assert (new.folder / "report.html").exists()
    shutil.rmtree(old.folder)
    assert_same(load_model(new).method.state_dict(), after)


@pytest.mark.parametrize("name", ["mcd", "self_ensembling"])
def test_shot_refuses_a_run_whose_model_is_not_an_encoder_and_a_head(name, tmp_path):
    old = train_tiny(tmp_path / "old", f"method={name}", "steps=2")
    with pytest.raises(UdaError, match=f"that {name} run is not one encoder and one head"):
        train_tiny(tmp_path / "new", "method=shot", f"method.start={old.folder}")
    assert not (tmp_path / "new").exists()
