"""How near labelled points lie to their neighbours of the same class and of other classes."""

import torch
from torch import Tensor

from uda_lightning.losses.distances import squared_distances


def neighbour_scatter(points: Tensor, labels: Tensor, same: int, other: int) -> tuple[Tensor, Tensor]:
    """Mean squared distances to each point's `same` nearest classmates, and to its `other` nearest of other classes.

    A point with fewer such neighbours contributes those that it has.
    """
    distances = squared_distances(points)
    alike = labels[:, None] == labels
    itself = torch.eye(len(labels), dtype=torch.bool, device=labels.device)

    def mean_of_nearest(allowed: Tensor, count: int) -> Tensor:
        nearest = distances.where(allowed, torch.inf).topk(min(count, len(labels)), largest=False).values
        found = nearest < torch.inf
        return nearest.where(found, 0).sum() / found.sum().clamp_min(1)

    return mean_of_nearest(alike & ~itself, same), mean_of_nearest(~alike, other)
