"""Losses on the distances between embeddings."""

import torch
from torch import Tensor

from uda_lightning.losses.distances import squared_distances


def triplet_loss(embeddings: Tensor, labels: Tensor, margin: float = 1.0) -> Tensor:
    """max(0, |a - p|^2 - |a - n|^2 + margin), over the same-class pairs (a, p) that some negative n violates.

    Each pair gets the mean over its violating negatives: the expected loss of drawing one of them at random.
    """
    distances = squared_distances(embeddings)
    same = labels[:, None] == labels
    pairs = same & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    # Indexed by anchor, positive and negative.
    hinges = ((distances + margin)[:, :, None] - distances.masked_fill(same, torch.inf)[:, None]).relu()
    violations = hinges.detach().sign().sum(2) * pairs
    violated = violations > 0
    return (violated * hinges.sum(2) / violations.clamp_min(1)).sum() / violated.sum().clamp_min(1)


def centre_magnet(embeddings: Tensor, centres: Tensor) -> Tensor:
    """The mean squared distance from each embedding to its nearest centre."""
    return squared_distances(embeddings, centres).amin(1).mean()
