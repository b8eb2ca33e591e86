"""Squared Euclidean distances between rows, in fp32 under any autocast."""

import torch
from torch import Tensor


def inner_products(first: Tensor, second: Tensor) -> Tensor:
    with torch.autocast(first.device.type, enabled=False):
        return first.float() @ second.float().T


def squared_distances(first: Tensor, second: Tensor | None = None) -> Tensor:
    """|a - b|^2 for each row a of `first` and b of `second`, or for all pairs of rows of `first`."""
    # Centring changes no distance, and keeps a common offset from swallowing the digits.
    first = first.float()
    centre = first.detach().mean(0)
    first = first - centre
    if second is None:
        return _from_gram(inner_products(first, first))
    second = second - centre
    lengths = first.square().sum(1, keepdim=True) + second.square().sum(1)
    return (lengths - 2 * inner_products(first, second)).clamp_min(0)


def fused_distances(first: Tensor, second: Tensor) -> Tensor:
    """`squared_distances` of each row's outer product, which is never built: <a x b, c x d> = <a, c> <b, d>."""
    return _from_gram(inner_products(first, first) * inner_products(second, second))


def _from_gram(products: Tensor) -> Tensor:
    lengths = products.diagonal()
    return (lengths[:, None] + lengths - 2 * products).clamp_min(0)
