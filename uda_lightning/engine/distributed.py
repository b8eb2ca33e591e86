"""Data parallelism without the DDP wrapper, which cannot follow several backward passes into different networks."""

from collections.abc import Sequence
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from lightning.pytorch.strategies import DDPStrategy
from torch import Tensor, nn

Item = TypeVar("Item")


class UnwrappedDDP(DDPStrategy):
    """Starts the ranks with equal weights. `Updater` then averages the gradients of each update."""

    def configure_ddp(self) -> None:
        assert self.model is not None
        for parameter in self.model.parameters():
            _broadcast(parameter.data)
        synchronize_buffers(self.model)

    def pre_backward(self, closure_loss: Tensor) -> None:
        """There is no reducer to prepare."""


def ranks() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def average(tensors: Sequence[Tensor]) -> None:
    """Replace each tensor by its mean over the ranks, in one exchange."""
    if ranks() == 1 or not tensors:
        return
    flat = torch.cat([tensor.reshape(-1) for tensor in tensors])
    dist.all_reduce(flat)
    for tensor, total in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
        torch.div(total.view(tensor.shape), ranks(), out=tensor)


def _broadcast(tensor: Tensor) -> None:
    packed = tensor.contiguous()
    dist.broadcast(packed, 0)
    tensor.copy_(packed)


def synchronize_buffers(network: nn.Module) -> None:
    """Give every rank the buffers of rank 0, which are the ones that get saved."""
    if ranks() > 1:
        for buffer in network.buffers():
            _broadcast(buffer)


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor) -> Tensor:
        parts = [torch.empty_like(rows) for _ in range(ranks())]
        dist.all_gather(parts, rows)
        return torch.cat(parts)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        total = gradient.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total)
        return total.chunk(ranks())[rank()]


def gather(rows: Tensor) -> Tensor:
    """The rows of all ranks, with gradients, for losses that are statistics of the whole batch."""
    return _Gather.apply(rows.contiguous()) if ranks() > 1 else rows


def gather_objects(item: Item) -> list[Item]:
    if ranks() == 1:
        return [item]
    items = [item] * ranks()
    dist.all_gather_object(items, item)
    return items
