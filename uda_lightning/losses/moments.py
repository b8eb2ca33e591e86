"""Distances between the moments of two sets of rows, in fp32 under any autocast."""

import torch
from torch import Tensor

from uda_lightning.losses.distances import inner_products


def covariance(points: Tensor) -> Tensor:
    points = points.float()
    columns = (points - points.mean(0)).T
    return inner_products(columns, columns) / max(len(points) - 1, 1)


def coral(source: Tensor, target: Tensor) -> Tensor:
    """|C_s - C_t|_F^2 / (4 d^2), for covariances of width d."""
    return (covariance(source) - covariance(target)).square().mean() / 4


def central_moment_discrepancy(source: Tensor, target: Tensor, moments: int = 5) -> Tensor:
    """|mean s - mean t| + the sum over k = 2..moments of |c_k(s) - c_k(t)|, for values in [0, 1].

    c_k holds each coordinate's k-th central moment. The norms are not squared, and have a zero gradient at zero.
    """

    def moments_of(points: Tensor) -> Tensor:
        mean = points.mean(0)
        centred = points - mean
        return torch.stack([mean, *(centred.pow(order).mean(0) for order in range(2, moments + 1))])

    return torch.linalg.vector_norm(moments_of(source.float()) - moments_of(target.float()), dim=1).sum()


def recolouring(source: Tensor, target: Tensor, ridge: float) -> tuple[Tensor, Tensor]:
    """Linear CORAL: the matrix and offset for which `source @ matrix + offset` has the target's mean and covariance.

    The matrix is (C_s + r I)^-1/2 (C_t + r I)^1/2, where r is `ridge` times the source's mean variance.
    """
    covariances = [covariance(points).double() for points in (source, target)]
    floor = (ridge * covariances[0].diagonal().mean()).clamp_min(1e-12)

    def power(matrix: Tensor, exponent: float) -> Tensor:
        values, vectors = torch.linalg.eigh(matrix)
        return vectors * (values.clamp_min(0) + floor) ** exponent @ vectors.T

    matrix = power(covariances[0], -0.5) @ power(covariances[1], 0.5)
    return matrix.float(), (target.double().mean(0) - source.double().mean(0) @ matrix).float()
