"""k-means and adjusted mutual information. scikit-learn has both, but importing it takes half as long as a GPU run."""

import torch
from torch import Tensor

ITERATIONS = 10


def k_means(features: Tensor, start: Tensor) -> Tensor:
    """The cluster of each row, after Lloyd's iterations from the groups in `start`."""
    clusters, features = start, features - features.mean(0)
    for _ in range(ITERATIONS):
        _, clusters, sizes = clusters.unique(return_inverse=True, return_counts=True)
        centres = features.new_zeros(len(sizes), features.shape[1]).index_add_(0, clusters, features) / sizes[:, None]
        clusters, previous = (centres.square().sum(1) - 2 * features @ centres.T).argmin(1), clusters
        if clusters.equal(previous):
            break
    return clusters


def adjusted_mutual_information(first: Tensor, second: Tensor) -> float:
    """1 for the same partition and about 0 for unrelated ones (Vinh et al., 2010). One single group scores 0."""
    pairs = first * (second.max() + 1) + second
    sizes = [groups.unique(return_counts=True)[1] for groups in (first, second, pairs)]
    one, other, joint = (torch.special.entr(counts.double() / len(first)).sum() for counts in sizes)
    chance = _expected_mutual_information(sizes[0], sizes[1])
    return ((one + other - joint - chance) / ((one + other) / 2 - chance).clamp_min(1e-9)).item()


def _expected_mutual_information(first: Tensor, second: Tensor) -> Tensor:
    """Over all pairs of partitions with these group sizes: the overlap of two groups is hypergeometric."""
    total = int(first.sum())
    log_factorial = torch.arange(1, total + 2, dtype=torch.float64).lgamma()
    a, b = torch.cartesian_prod(first.unique(), second.unique()).T
    pairs = torch.bincount(first)[a] * torch.bincount(second)[b]
    # One entry for each pair of sizes, and each overlap n that it allows.
    least = (a + b - total).clamp_min(1)
    choices = torch.minimum(a, b) - least + 1
    a, b, pairs, offset = (x.repeat_interleave(choices) for x in (a, b, pairs, least + choices - choices.cumsum(0)))
    n = torch.arange(len(a)) + offset
    above = log_factorial[torch.stack([a, b, total - a, total - b])].sum(0)
    below = log_factorial[torch.stack([n, a - n, b - n, total - a - b + n])].sum(0) + log_factorial[total]
    return (pairs * (above - below).exp() * n / total * (total * n.double() / (a * b)).log()).sum()
