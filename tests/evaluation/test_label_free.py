"""Each label-free score against its definition, and collapse against targets that only look collapsed."""

import numpy as np
import pytest
import torch

from uda_lightning.evaluation.clusters import adjusted_mutual_information
from uda_lightning.evaluation.collapse import collapsed, sure_labels
from uda_lightning.evaluation.label_free import (
    class_ami,
    embedded_validation_risk,
    importance_weights,
    label_free_scores,
    nuclear_norm,
    soft_neighbourhood_density,
)
from uda_lightning.evaluation.outputs import Outputs
from uda_lightning.evaluation.selection import agreement_between_runs, choose
from uda_lightning.tasks.classification import Classification


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_bnm_and_snd_equal_their_formulas():
    probabilities = (3 * torch.randn(50, 7)).softmax(1)
    assert nuclear_norm(probabilities) == pytest.approx(np.linalg.norm(probabilities, "nuc") / 350**0.5, rel=1e-4)
    cosines = torch.cosine_similarity(probabilities[:, None], probabilities[None], dim=2)
    others = cosines[~torch.eye(50, dtype=torch.bool)].view(50, 49)
    expected = torch.distributions.Categorical(logits=others / 0.05).entropy().mean().item()
    assert soft_neighbourhood_density(probabilities) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("rows", "groups"), [(12, 2), (200, 5), (300, 120)])
def test_adjusted_mutual_information_equals_scikit_learns(rows, groups):
    from sklearn.metrics import adjusted_mutual_info_score

    first = (torch.rand(rows) ** 3 * groups).long()
    second = torch.where(torch.rand(rows) < 0.6, first, torch.randint(groups + 1, (rows,)))
    assert adjusted_mutual_information(first, second) == pytest.approx(adjusted_mutual_info_score(first, second))


def test_class_ami_prefers_predictions_that_follow_the_clusters():
    labels = torch.arange(300) % 3
    features = 6 * torch.eye(3)[labels] + torch.randn(300, 3)
    noisy = torch.where(torch.rand(300) < 0.5, labels, torch.randint(3, (300,)))
    assert class_ami(features, labels) > 0.95 > 0.4 > class_ami(features, noisy)
    assert class_ami(features, torch.zeros_like(labels)) == pytest.approx(0, abs=1e-3)


def test_dev_moves_the_source_loss_towards_the_target_loss():
    source, target = torch.randn(2000, 4), torch.randn(2000, 4) + torch.tensor([1.0, 0, 0, 0])
    source_loss, target_loss = source[:, 0].sigmoid(), target[:, 0].sigmoid()
    risk = embedded_validation_risk(source_loss, importance_weights(source, target))
    assert source_loss.mean() + 0.05 < risk < target_loss.mean()


@pytest.mark.parametrize("rows", [1, 2, 40])
def test_scores_are_finite_for_constant_outputs_and_draw_no_random_numbers(rows):
    features, logits = torch.zeros(rows, 300), torch.tensor([200.0, 0, 0]).expand(rows, 3)
    source = Outputs(features, logits, torch.ones(rows, dtype=torch.long), torch.ones(3, 3))
    state = torch.get_rng_state()
    assert np.isfinite(list(label_free_scores(source, features, logits).values())).all()
    assert torch.get_rng_state().equal(state)


def target(shares, classes=10):
    """True labels, and the sure labels of an unadapted model that gets about six in ten right."""
    labels = torch.multinomial(torch.tensor(shares, dtype=torch.float), 1000, replacement=True)
    return labels, sure_labels(1.8 * torch.eye(classes)[labels] + torch.randn(1000, classes))


@pytest.mark.parametrize("shares", [[1] * 10, [1] * 5, [1, 1], [1], [50, 1], [50] + [1] * 9])
def test_being_right_about_a_skewed_or_narrow_target_is_no_collapse(shares):
    labels, unadapted = target(shares)
    assert not collapsed(labels, [unadapted])
    assert collapsed(labels, []) == (len(shares) == 1)


@pytest.mark.parametrize(("classes", "left"), [(2, 1), (10, 1), (10, 3), (100, 10)])
def test_merging_classes_is_a_collapse(classes, left):
    labels, unadapted = target([1] * classes, classes)
    assert collapsed(labels % left, [unadapted])


def test_collapsed_candidates_lose_even_with_the_best_score():
    rows = [{"label_free/entropy": score, "label_free/collapsed": flag} for score, flag in ((-2, 0), (-1, 0), (0, 1))]
    assert choose(rows, "entropy") is rows[1]
    assert choose(rows[2:], "entropy") is rows[2]


def test_collapsed_runs_have_no_vote():
    votes = [("0 1 2 3", 0), ("0 1 2 2", 0), ("1 1 2 3", 0), *[("0 0 0 0", 1)] * 4]
    results = [{"sample_predictions": vote, "label_free": {"collapsed": flag}} for vote, flag in votes]
    assert agreement_between_runs(results) == [1, 0.75, 0.75, 0.25, 0.25, 0.25, 0.25]


def test_overall_and_class_mean_accuracy_have_distinct_names():
    task, labels = Classification(2), torch.tensor([0] * 9 + [1])
    scores = task.scores(task.confusion(torch.tensor([[1.0, 0.0]]).expand(10, 2), labels))
    assert scores == pytest.approx({"accuracy": 0.9, "class_mean_accuracy": 0.5})
