"""Tell, without labels, whether a model has merged the target into a few classes.

Few predicted classes prove nothing, since a target may really have few. Losing classes that an earlier model of the
run was sure of does.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

UNSURE = -1
# Collapsed: fewer than this share of the earlier variety is left, and more than this share of sure labels has changed.
VARIETY_LEFT = 1 / 3
OVERTURNED = 1 / 3
# The share of one class that makes a collapse total. 50:1 skew is 98%.
ONE_CLASS = 0.995


def effective_classes(predicted: Tensor) -> float:
    """How many equally common classes would have the entropy of these predictions."""
    return torch.special.entr(torch.bincount(predicted) / len(predicted)).sum().exp().item()


def sure_labels(logits: Tensor) -> Tensor:
    """The predicted class of the more confident half of the rows, and UNSURE for the others."""
    confidence, predicted = logits.log_softmax(1).max(1)
    return torch.where(confidence >= confidence.median(), predicted, UNSURE)


def collapsed(predicted: Tensor, earlier: Sequence[Tensor]) -> bool:
    """`earlier` holds the `sure_labels` of the run's sound models, from the unadapted one on where there is one."""
    one_class = bool(torch.bincount(predicted).max() >= ONE_CLASS * len(predicted))
    if not earlier:
        return one_class
    # Later models may have spread a narrow target over too many classes, so they count only against total collapse.
    return any(_loses_classes(predicted, sure) for sure in (earlier if one_class else earlier[:1]))


def _loses_classes(predicted: Tensor, sure: Tensor) -> bool:
    now, then = predicted[sure != UNSURE], sure[sure != UNSURE]
    overturned = (now != then).float().mean().item()
    return overturned > OVERTURNED and effective_classes(now) - 1 < VARIETY_LEFT * (effective_classes(then) - 1)
