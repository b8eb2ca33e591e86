"""The adversarial, metric, transport and separation losses against their formulas, written out in loops."""

from itertools import permutations, product
from math import exp, log
from statistics import mean

import pytest
import torch
from torch import nn

from uda_lightning.losses.conditional import certainty, margin_disparity, unknown_boundary, weighted_domain_loss
from uda_lightning.losses.metric import centre_magnet, triplet_loss
from uda_lightning.losses.separation import difference_loss, scale_invariant_error
from uda_lightning.losses.transport import joint_transport
from uda_lightning.nets.multilinear import Multilinear
from uda_lightning.nets.nearest import NearestNeighbours


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def close(value, expected):
    return float(value) == pytest.approx(float(expected), rel=1e-4, abs=1e-6)


def distance(first, second):
    return float((first - second).square().sum())


def test_entropy_weighted_domain_loss():
    verdicts, logits = torch.randn(2, 6, 1), 2 * torch.randn(2, 6, 4)
    weights = [[1 + exp(sum(p * log(p) for p in row.softmax(0).tolist())) for row in side] for side in logits]
    source = sum(-w * log(v.sigmoid()) for w, v in zip(weights[0], verdicts[0], strict=True)) / sum(weights[0])
    target = sum(-w * log(1 - v.sigmoid()) for w, v in zip(weights[1], verdicts[1], strict=True)) / sum(weights[1])
    assert close(weighted_domain_loss(*verdicts, *map(certainty, logits)), (source + target) / 2)


def test_a_side_with_no_members_adds_nothing_to_the_domain_loss():
    verdicts, everyone = torch.randn(2, 6, 1), torch.ones(6, dtype=torch.bool)
    assert close(weighted_domain_loss(*verdicts, everyone, ~everyone), -verdicts[0].sigmoid().log().mean() / 2)


def test_random_projection_keeps_the_inner_products_of_the_outer_product():
    features, probabilities = torch.rand(5, 20), torch.randn(5, 4).softmax(1)
    outer = torch.stack([torch.outer(p, f).flatten() for f, p in zip(features, probabilities, strict=True)])
    torch.testing.assert_close(Multilinear(20, 4, widest=80)(features, probabilities), outer)
    projected = Multilinear(20, 4, widest=79)(features, probabilities)
    assert projected.shape == (5, 1024)
    torch.testing.assert_close(projected @ projected.T, outer @ outer.T, rtol=0.25, atol=0)


def test_margin_disparity():
    source, source_rival, target, target_rival = torch.randn(4, 6, 3)
    agree = mean(-log(rival.softmax(0)[main.argmax()]) for main, rival in zip(source, source_rival, strict=True))
    differ = mean(-log(1 - rival.softmax(0)[main.argmax()]) for main, rival in zip(target, target_rival, strict=True))
    assert close(margin_disparity(source, source_rival, target, target_rival, 4), 4 * agree + differ)


def test_unknown_boundary():
    logits = torch.randn(6, 4)
    expected = mean(-0.3 * log(p) - 0.7 * log(1 - p) for p in logits.softmax(1)[:, -1].tolist())
    assert close(unknown_boundary(logits, 0.3), expected)


def test_saturated_heads_give_finite_losses_and_gradients():
    logits = torch.tensor([[200.0, 0, 0], [0, 0, 200.0]], requires_grad=True)
    for loss in (unknown_boundary(logits), margin_disparity(logits, logits, logits, logits, 4)):
        assert loss.isfinite()
        assert torch.autograd.grad(loss, logits)[0].isfinite().all()


def test_triplet_loss():
    labels = torch.arange(10) % 3
    points = 0.5 * torch.randn(10, 3) + torch.eye(3)[labels]
    by_pair = []
    for a, p in permutations(range(10), 2):
        hinges = [distance(points[a], points[p]) - distance(points[a], n) + 1 for n in points[labels != labels[a]]]
        if labels[a] == labels[p]:
            by_pair.append([hinge for hinge in hinges if hinge > 0])
    assert not all(by_pair)
    assert close(triplet_loss(points, labels), mean(mean(hinges) for hinges in by_pair if hinges))


@pytest.mark.parametrize("labels", [[0, 0, 0, 0], [0, 1, 2, 3]])
def test_a_batch_with_no_triplet_has_no_loss(labels):
    points = torch.randn(4, 3, requires_grad=True)
    loss = triplet_loss(points, torch.tensor(labels))
    assert loss == 0
    assert not torch.autograd.grad(loss, points)[0].any()


def test_centre_magnet():
    points, centres = torch.randn(7, 3), torch.randn(4, 3)
    assert close(centre_magnet(points, centres), mean(min(distance(x, c) for c in centres) for x in points))


def test_one_neighbour_gives_the_nearest_label_and_never_an_absent_class():
    points, labels, queries = torch.randn(9, 3), torch.tensor([0, 0, 0, 0, 0, 0, 1, 1, 3]), torch.randn(40, 3)
    head = NearestNeighbours(nn.Identity(), 3, classes=4, kept=6, neighbours=1)
    head.remember(points, labels)
    assert head(queries).argmax(1).equal(labels[torch.cdist(queries, points).argmin(1)])


def test_centres_are_those_of_k_means_and_not_the_class_means():
    points = torch.tensor([[0.0], [1], [2], [10], [11], [12], [13], [14]])
    head = NearestNeighbours(nn.Identity(), 1, classes=3, kept=4, neighbours=1)
    head.remember(points, torch.arange(8) // 4)
    assert set(head.centres().flatten().tolist()) == {1, 12}


def test_joint_transport_uses_the_cheapest_of_all_pairings():
    source, target, logits, labels = torch.randn(5, 3), torch.randn(5, 3), torch.randn(5, 4), torch.arange(5) % 4
    p, truth = logits.softmax(1), torch.eye(4)[labels]

    def cost(pairing):
        return sum(0.1 * distance(source[i], target[j]) + 2 * distance(truth[i], p[j]) for i, j in enumerate(pairing))

    best = enumerate(min(permutations(range(5)), key=cost))
    expected = mean(0.1 * distance(source[i], target[j]) - 2 * log(p[j, labels[i]]) for i, j in best)
    assert close(joint_transport(source, labels, target, logits, 0.1, 2), expected)


def test_scale_invariant_error():
    first, second = torch.randn(2, 3, 2, 4, 4)
    expected = mean(float(error.square().mean() - error.mean() ** 2) for error in first - second)
    assert close(scale_invariant_error(first, second), expected)
    assert close(scale_invariant_error(first + 3, first), 0)


def test_difference_loss():
    codes = torch.randn(2, 6, 3) + 1
    private, shared = ([row / row.norm() for row in code - code.mean(0)] for code in codes)
    entries = [sum(a[i] * b[j] for a, b in zip(private, shared, strict=True)) for i, j in product(range(3), repeat=2)]
    assert close(difference_loss(*codes), mean(float(entry) ** 2 for entry in entries))
