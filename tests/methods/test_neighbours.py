"""Neighbourhood self-training helps under shift, and does no harm where a target is unlike a benchmark's."""

from copy import deepcopy

import pytest
import torch
from support import assert_same_parameters, bare_method, descend
from torch.nn.functional import cross_entropy, normalize

from uda_lightning.losses import neighbourhoods
from uda_lightning.losses.neighbourhoods import Labeller, nearest
from uda_lightning.run.config import compose

DEFAULTS = compose(["method=neighbours"])["method"]
LABELLER = Labeller(**{key: DEFAULTS[key] for key in Labeller.__dataclass_fields__})


def problem(counts, shift, seed=0):
    """Ten clusters. The target's are moved together and each on its own. The source model picks the nearest centre."""
    torch.manual_seed(seed)
    centres = normalize(torch.randn(10, 32))
    moved = centres + shift * (normalize(torch.randn(1, 32)) + 0.7 * normalize(torch.randn(10, 32)))
    labels, truth = torch.arange(400) % 10, torch.arange(10).repeat_interleave(torch.tensor(counts))
    source, target = centres[labels] + 0.22 * torch.randn(400, 32), moved[truth] + 0.22 * torch.randn(len(truth), 32)
    return (source, labels, target, 12 * target @ centres.T), truth


def gain(counts, shift):
    total = 0
    for seed in range(5):
        given, truth = problem(counts, shift, seed)
        total += (LABELLER(*given).argmax(1) == truth).float().mean() - (given[3].argmax(1) == truth).float().mean()
    return 100 * total / 5


@pytest.mark.parametrize(
    "counts",
    [[40] * 10, [round(150 * 50 ** (-n / 9)) for n in range(10)], [60, 0] * 5, [10] * 10],
    ids=["balanced", "skewed", "missing", "tiny"],
)
def test_gains_under_shift_and_loses_nothing_without(counts):
    assert gain(counts, shift=1) > 3
    assert gain(counts, shift=0) > -0.5


@pytest.mark.parametrize("count", [1, 2, 5])
def test_labels_a_target_smaller_than_a_neighbourhood(count):
    given, _ = problem([count] + [0] * 9, 0.5)
    torch.testing.assert_close(LABELLER(*given).sum(1), torch.ones(count))


def test_copes_with_identical_images_and_a_class_that_the_source_lacks():
    (source, labels, target, logits), _ = problem([5] * 10, 1)
    logits = torch.cat([logits, logits.amin(1, keepdim=True) - 5], 1)
    assert LABELLER(source, labels, target, logits).argmax(1).max() < 10
    assert LABELLER(source, labels, target[:1].expand(50, -1), logits[:1].expand(50, -1)).isfinite().all()


def test_search_is_exact_within_each_group(monkeypatch):
    monkeypatch.setattr(neighbourhoods, "GROUP", 20)
    monkeypatch.setattr(neighbourhoods, "ROWS", 7)
    directions, groups = normalize(torch.randn(50, 8, generator=torch.Generator().manual_seed(0))), torch.arange(50) % 3
    cosines = (directions @ directions.T).masked_fill(groups[:, None] != groups, -2).fill_diagonal_(-2)
    torch.testing.assert_close(nearest(directions, 4), tuple(cosines.topk(4)))


def test_step_learns_the_pseudo_labels_by_their_confidence():
    method, batch = bare_method("method=neighbours", "method.weight=0.7")
    method.pseudo_labels.random_(4)
    method.confidence.uniform_()
    plain, rows = deepcopy(method), batch.target_index
    method.adapt(batch)
    chosen = plain(batch.target).log_softmax(1)[range(len(rows)), plain.pseudo_labels[rows]]
    descend(cross_entropy(plain(batch.source), batch.labels) - 0.7 * (plain.confidence[rows] * chosen).mean(), plain)
    assert_same_parameters(method, plain)
