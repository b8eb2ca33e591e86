"""The statistics losses against their formulas, written as loops."""

from itertools import product
from math import exp, sqrt

import numpy as np
import pytest
import torch
from scipy.linalg import fractional_matrix_power

from uda_lightning.losses.distances import fused_distances, squared_distances
from uda_lightning.losses.mmd import linear_mmd, multi_kernel_mmd
from uda_lightning.losses.moments import central_moment_discrepancy, coral, covariance, recolouring
from uda_lightning.losses.scatter import neighbour_scatter

DISTANCES = {
    "linear": linear_mmd,
    "biased": lambda source, target: multi_kernel_mmd(source, target, unbiased=False),
    "unbiased": multi_kernel_mmd,
    "coral": coral,
    "cmd": central_moment_discrepancy,
}
NEVER_NEGATIVE = [name for name in DISTANCES if name != "unbiased"]
SEEDS = range(5)


def sample(seed, sizes=(7, 5), width=3):
    """Two sets in [0, 1] with different means and spreads."""
    random = torch.Generator().manual_seed(seed)
    return torch.rand(sizes[0], width, generator=random), 0.5 + 0.5 * torch.rand(sizes[1], width, generator=random)


def apart(first, second):
    return sum((a - b) ** 2 for a, b in zip(first.tolist(), second.tolist(), strict=True))


def looped_mmd(source, target, unbiased, weights):
    pooled = [*source, *target]
    spread = sum(apart(a, b) for a, b in product(pooled, pooled)) / (len(pooled) * (len(pooled) - 1))
    sides = list(zip(source, weights, strict=True)), [(row, 1.0) for row in target]

    def mean(first, second):
        total = count = 0
        for (a, u), (b, v) in product(first, second):
            if not (unbiased and a is b):
                total += u * v * sum(exp(-apart(a, b) / (2**j * spread)) for j in range(-2, 3))
                count += u * v
        return total / count

    return mean(sides[0], sides[0]) + mean(sides[1], sides[1]) - 2 * mean(*sides)


@pytest.mark.parametrize(("seed", "unbiased"), list(product(SEEDS, [True, False])))
def test_multi_kernel_mmd(seed, unbiased):
    source, target = sample(seed)
    weights = torch.linspace(0.2, 3, 7)
    for given, listed in ((None, [1.0] * 7), (weights, weights.tolist())):
        expected = looped_mmd(source, target, unbiased, listed)
        assert multi_kernel_mmd(source, target, unbiased, given).item() == pytest.approx(expected, abs=1e-5)


def test_the_unbiased_mmd_of_equal_distributions_is_zero_on_average_and_so_often_negative():
    draws = torch.randn(300, 2, 16, 4, generator=torch.Generator().manual_seed(0))
    unbiased, biased = (torch.stack([multi_kernel_mmd(*pair, kind) for pair in draws]) for kind in (True, False))
    assert (unbiased < 0).float().mean() > 0.4
    assert unbiased.mean().abs() < 0.02
    assert biased.min() > 0 and biased.mean() > 0.2


def test_class_weights_remove_a_difference_in_class_shares():
    centres = torch.tensor([[0.0, 0.0], [3.0, 1.0]])
    labels = torch.tensor([0] * 6 + [1] * 2)
    source, target = centres[labels], centres[1 - labels]
    assert multi_kernel_mmd(source, target, unbiased=False) > 1
    assert multi_kernel_mmd(source, target, False, torch.tensor([1 / 3, 3])[labels]).abs() < 1e-5


def test_the_bandwidth_follows_the_scale_but_gets_no_gradient():
    source, target = sample(0)
    scale = torch.tensor(100.0, requires_grad=True)
    loss = multi_kernel_mmd(scale * source, scale * target)
    torch.testing.assert_close(loss, multi_kernel_mmd(source, target))
    # Through the bandwidth, the gradient of a loss that ignores scale would cancel.
    assert (scale * torch.autograd.grad(loss, scale)[0]).abs() > 0.1


def test_distances_survive_a_large_offset():
    points = sample(0)[0]
    torch.testing.assert_close(squared_distances(points + 1000), torch.cdist(points, points) ** 2, atol=1e-3, rtol=0)


def test_fused_distances_are_those_of_outer_products():
    first, second = sample(0, (6, 6))
    fused = torch.stack([torch.outer(a, b).flatten() for a, b in zip(first, second, strict=True)])
    torch.testing.assert_close(
        fused_distances(first, second), torch.tensor([[apart(a, b) for b in fused] for a in fused])
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_moment_distances(seed):
    source, target = sample(seed)
    s, t = source.double().numpy(), target.double().numpy()

    def moment(values, order):
        mean = sum(values) / len(values)
        return mean if order == 1 else sum((value - mean) ** order for value in values) / len(values)

    gaps = [sum((moment(s[:, j], k) - moment(t[:, j], k)) ** 2 for j in range(3)) for k in range(1, 6)]
    assert linear_mmd(source, target).item() == pytest.approx(gaps[0], rel=1e-5)
    assert central_moment_discrepancy(source, target).item() == pytest.approx(sum(map(sqrt, gaps)), rel=1e-5)
    assert central_moment_discrepancy(source, target, 2).item() == pytest.approx(sum(map(sqrt, gaps[:2])), rel=1e-5)
    assert coral(source, target).item() == pytest.approx(((np.cov(s.T) - np.cov(t.T)) ** 2).sum() / 36, rel=1e-4)


@pytest.mark.parametrize("name", DISTANCES)
def test_distances_ignore_the_order_of_domains_and_rows_and_a_common_shift(name):
    for source, target in map(sample, SEEDS):
        expected = DISTANCES[name](source, target)
        torch.testing.assert_close(DISTANCES[name](target.flip(0), source.roll(2, 0)), expected)
        torch.testing.assert_close(DISTANCES[name](source - 0.3, target - 0.3), expected)


@pytest.mark.parametrize("name", NEVER_NEGATIVE)
def test_norms_are_zero_for_equal_sets_and_positive_otherwise(name):
    for source, target in map(sample, SEEDS):
        assert DISTANCES[name](source, source).abs() < 1e-5 < DISTANCES[name](source, target)


@pytest.mark.parametrize("name", DISTANCES)
def test_collapsed_features_give_finite_gradients(name):
    source = torch.ones(4, 3, requires_grad=True)
    loss = DISTANCES[name](source, torch.ones(4, 3))
    assert loss == 0 and torch.autograd.grad(loss, source)[0].isfinite().all()


@pytest.mark.parametrize("name", DISTANCES)
def test_autocast_changes_nothing(name):
    source, target = (side.bfloat16() for side in sample(0))
    with torch.autocast("cpu", torch.bfloat16):
        lowered = DISTANCES[name](source, target)
    torch.testing.assert_close(lowered, DISTANCES[name](source.float(), target.float()), rtol=0, atol=0)


def test_recolouring():
    source, target = sample(0, (40, 30))
    c_s, c_t = (np.cov(side.double().numpy().T) for side in (source, target))
    ridge = 0.5 * c_s.diagonal().mean() * np.eye(3)
    expected = fractional_matrix_power(c_s + ridge, -0.5) @ fractional_matrix_power(c_t + ridge, 0.5)
    np.testing.assert_allclose(recolouring(source, target, 0.5)[0], expected, atol=1e-5)

    matrix, offset = recolouring(source, target, 0.0)
    moved = source @ matrix + offset
    torch.testing.assert_close((moved.mean(0), covariance(moved)), (target.mean(0), covariance(target)))


@pytest.mark.parametrize("seed", SEEDS)
def test_neighbour_scatter(seed):
    points, labels = sample(seed, (9, 2))[0], [0, 0, 0, 0, 1, 1, 2, 0, 1]
    within, between = [], []
    for i, point in enumerate(points):
        within += sorted(apart(point, points[j]) for j in range(9) if j != i and labels[j] == labels[i])[:3]
        between += sorted(apart(point, points[j]) for j in range(9) if labels[j] != labels[i])[:5]
    found = neighbour_scatter(points, torch.tensor(labels), 3, 5)
    assert [value.item() for value in found] == pytest.approx([np.mean(within), np.mean(between)], rel=1e-5)


def test_scatter_without_any_classmate_is_zero():
    points = sample(0)[0].requires_grad_()
    within, between = neighbour_scatter(points, torch.arange(7), 5, 10)
    assert within == 0 and torch.autograd.grad(within - between, points)[0].isfinite().all()
