"""Maximum mean discrepancy, in fp32 under any autocast.

Kernels are matrices over the pooled batch: the source rows, then the target rows.

>>> mmd(multi_gaussian(squared_distances(torch.cat([source, target]))), len(source))
"""

import torch
from torch import Tensor

from uda_lightning.losses.distances import squared_distances


def gaussian(distances: Tensor, bandwidth: Tensor | float) -> Tensor:
    """exp(-|a - b|^2 / bandwidth), from squared distances."""
    return torch.exp(-distances / bandwidth)


def multi_gaussian(distances: Tensor) -> Tensor:
    """The sum of five Gaussian kernels, at 1/4 to 4 times the mean squared distance, which gets no gradient."""
    count = len(distances)
    mean = (distances.detach().sum() / (count * (count - 1))).clamp_min(1e-12)
    bandwidths = mean * torch.logspace(-2, 2, 5, base=2, device=distances.device)
    return gaussian(distances, bandwidths[:, None, None]).sum(0)


def mmd(kernel: Tensor, sources: int, unbiased: bool = True, source_weights: Tensor | None = None) -> Tensor:
    """MMD^2 = mean k(s, s') + mean k(t, t') - 2 mean k(s, t), where the first `sources` rows are the source.

    The unbiased estimate leaves out each sample's pair with itself. It is zero on average for equal distributions, so
    it is often negative. The biased estimate is a squared norm, and never is.
    `source_weights` turns the means over the source into weighted ones.
    """
    source = kernel.new_ones(sources) if source_weights is None else source_weights
    target = kernel.new_ones(len(kernel) - sources)

    def mean(block: Tensor, rows: Tensor, columns: Tensor, skip_diagonal: bool) -> Tensor:
        weights = rows[:, None] * columns
        if skip_diagonal:
            weights.diagonal().zero_()
        return (weights * block).sum() / weights.sum()

    return (
        mean(kernel[:sources, :sources], source, source, unbiased)
        + mean(kernel[sources:, sources:], target, target, unbiased)
        - 2 * mean(kernel[:sources, sources:], source, target, False)
    )


def multi_kernel_mmd(
    source: Tensor, target: Tensor, unbiased: bool = True, source_weights: Tensor | None = None
) -> Tensor:
    """DAN's MMD^2 between two sets of rows."""
    return mmd(multi_gaussian(squared_distances(torch.cat([source, target]))), len(source), unbiased, source_weights)


def linear_mmd(source: Tensor, target: Tensor) -> Tensor:
    """|mean s - mean t|^2, the biased MMD^2 of the linear kernel. It is never negative."""
    return (source.float().mean(0) - target.float().mean(0)).square().sum()
