"""Passes through BatchNorm that leave no trace."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn

from uda_lightning.nets.normalization import batch_norms


@contextmanager
def untracked(network: nn.Module) -> Iterator[None]:
    """Inside the block, running statistics stay as they are: for perturbed images, which are never predicted on."""
    layers = batch_norms(network)
    for layer in layers:
        layer.track_running_stats = False
    try:
        yield
    finally:
        for layer in layers:
            layer.track_running_stats = True
