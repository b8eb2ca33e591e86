"""How much two classifiers disagree. Classes are on dimension 1, so labels and pixels both fit."""

import torch
from torch import Tensor


def l1_discrepancy(first: Tensor, second: Tensor) -> Tensor:
    """Mean |p1 - p2| over samples and classes, from two sets of logits."""
    return (first.float().softmax(1) - second.float().softmax(1)).abs().mean()


def sliced_wasserstein(first: Tensor, second: Tensor, projections: int = 128) -> Tensor:
    """Mean squared difference between two sets of points, each sorted along random unit directions."""
    with torch.autocast(first.device.type, enabled=False):
        directions = torch.nn.functional.normalize(torch.randn(projections, first.shape[1], device=first.device), dim=1)
        one, other = (
            (directions @ points.float().transpose(0, 1).flatten(1)).sort().values for points in (first, second)
        )
        return (one - other).square().mean()
