"""BatchNorm across domains, and instance norm in its place."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from uda_lightning.errors import InvalidCombination

Network = TypeVar("Network", bound=nn.Module)
STATISTICS = ("running_mean", "running_var", "num_batches_tracked")


def batch_norms(network: nn.Module) -> list[_BatchNorm]:
    return [layer for layer in network.modules() if isinstance(layer, _BatchNorm) and layer.track_running_stats]


def with_source_statistics(network: Network) -> Network:
    """Give each BatchNorm layer a second set of running statistics, for `source_statistics` to switch to."""
    for layer in batch_norms(network):
        for name in STATISTICS:
            layer.register_buffer(f"source_{name}", getattr(layer, name).clone())
        layer.get_buffer("source_num_batches_tracked").zero_()
    return network


@contextmanager
def source_statistics(network: nn.Module) -> Iterator[None]:
    """Inside the block, BatchNorm keeps and uses the source's running statistics and leaves the target's alone."""
    layers = [
        layer._buffers
        for layer in batch_norms(network)
        # In eval mode, a layer that never kept the domains apart has just one meaningful set.
        if hasattr(layer, "source_running_mean") and (layer.training or layer.source_num_batches_tracked)
    ]

    def swap() -> None:
        for buffers in layers:
            for name in STATISTICS:
                buffers[name], buffers[f"source_{name}"] = buffers[f"source_{name}"], buffers[name]

    swap()
    try:
        yield
    finally:
        swap()


class InstanceNorm(nn.GroupNorm):
    """One group per channel. The CPU's channels-last kernel for that is several times slower than two copies."""

    def __init__(self, channels: int, eps: float = 1e-5) -> None:
        super().__init__(channels, channels, eps)

    def forward(self, maps: Tensor) -> Tensor:
        return super().forward(maps.contiguous()).contiguous(memory_format=torch.channels_last)


def with_instance_norm(network: Network) -> Network:
    """Replace every 2-D BatchNorm layer by instance norm with the same scale and shift."""
    layers = [(name, layer) for name, layer in network.named_modules() if isinstance(layer, nn.BatchNorm2d)]
    if not layers:
        raise InvalidCombination(
            "backbone.norm=instance needs a network with BatchNorm layers, such as compact or resnet18."
        )
    for name, layer in layers:
        norm = InstanceNorm(layer.num_features, layer.eps)
        norm.weight, norm.bias = layer.weight, layer.bias
        # timm fuses the activation into some of its BatchNorm layers.
        network.set_submodule(name, nn.Sequential(norm, *layer.children()))
    return network
