"""The LightningDataModule: source and target streams of any two sizes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor

from uda_lightning.data.sampling import Order
from uda_lightning.data.splits import Domains, Split
from uda_lightning.data.streams import BLOCK, Stream
from uda_lightning.errors import unknown


@dataclass(frozen=True)
class Batches:
    """The batches of one rank, for the given steps."""

    streams: list[Stream]
    steps: range
    batch_size: int
    rank: int = 0
    ranks: int = 1
    device: torch.device | str = "cpu"

    def __len__(self) -> int:
        return len(self.steps)

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        sides = [stream.batches(self._positions(), torch.device(self.device)) for stream in self.streams]
        for parts in zip(*sides, strict=True):
            yield {key: value for part in parts for key, value in part.items()}

    def _positions(self) -> Iterator[np.ndarray]:
        for start in range(0, len(self.steps), BLOCK):
            steps = np.array(self.steps[start : start + BLOCK])
            yield (steps[:, None] * self.ranks + self.rank) * self.batch_size + np.arange(self.batch_size)


def _labelled(name: str, split: Split, order: Order, **columns: np.ndarray) -> list[Stream]:
    """Masks are as large as images, so they have a stream of their own, in the same order."""
    if split.masks:
        return [Stream(name, split, order, columns), Stream(f"{name}_labels", split.mask_split, order, {})]
    return [Stream(name, split, order, columns | {f"{name}_labels": split.labels})]


class DomainData(LightningDataModule):
    """Feeds a method. Target labels are in no batch, except those that a supervised method gets as `supervised`.

    `balance` makes the source's classes or domains equally frequent in each batch.
    """

    def __init__(
        self, domains: Domains, batch_size: int, seed: int = 0, balance: str = "none", supervised: Split | None = None
    ) -> None:
        super().__init__()
        groups = {"none": None, "classes": domains.source.labels, "domains": domains.source.origin}
        if balance not in groups:
            raise unknown("data.balance", balance, groups)
        self.domains, self.batch_size = domains, batch_size
        source, target = domains.source, domains.target
        self.streams = [
            Stream("target", target, Order(len(target), [seed, 1]), {"target_index": np.arange(len(target))})
        ]
        if len(source):  # a source-free method may have none
            order = Order(len(source), [seed, 0], groups[balance])
            self.streams += _labelled("source", source, order, source_domain=source.origin)
        if supervised is not None:
            self.streams += _labelled("supervised", supervised, Order(len(supervised), [seed, 2]))

    def train_dataloader(self) -> Batches:
        trainer = self.trainer
        assert trainer is not None
        steps = range(trainer.global_step, trainer.max_steps)
        device = trainer.strategy.root_device
        return Batches(self.streams, steps, self.batch_size, trainer.global_rank, trainer.world_size, device)

    def transfer_batch_to_device(self, batch: dict[str, Tensor], device: torch.device, dataloader_idx: int) -> object:
        return batch
