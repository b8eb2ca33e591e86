"""Endless batches of stored images, already on the device."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from uda_lightning.data.sampling import Order
from uda_lightning.data.splits import Split

RESIDENT_BYTES_ON_CPU = 2**29
RESIDENT_SHARE_OF_GPU = 0.2
# Indices go to the device for this many steps at once, so that a step waits for no copy.
BLOCK = 256


@dataclass(frozen=True)
class Stream:
    """One domain's side of each batch."""

    name: str
    split: Split
    order: Order
    columns: dict[str, np.ndarray]  # what accompanies each image, by its key in the batch

    def batches(self, positions: Iterator[np.ndarray], device: torch.device) -> Iterator[dict[str, Tensor]]:
        """`positions` yields blocks of places in the order, one row per step."""
        columns = {key: torch.from_numpy(values).to(device) for key, values in self.columns.items()}
        resident = self._fits(device)
        if resident:
            columns[self.name] = self._load(device)
        for block in positions:
            indices = self.order.at(block)
            streamed = None if resident else prefetched(self.split, list(indices), device)
            for index in torch.from_numpy(indices).to(device):
                batch = {key: values.index_select(0, index) for key, values in columns.items()}
                yield batch if streamed is None else batch | {self.name: next(streamed)}

    def _fits(self, device: torch.device) -> bool:
        size = len(self.split) * self.split.take(np.arange(1)).nbytes
        if device.type == "cuda":
            return size < RESIDENT_SHARE_OF_GPU * torch.cuda.mem_get_info(device)[0]
        return size < RESIDENT_BYTES_ON_CPU

    def _load(self, device: torch.device) -> Tensor:
        first = torch.from_numpy(self.split.take(np.arange(1)))
        images = first.new_empty(len(self.split), *first.shape[1:], device=device)
        chunks = in_batches(len(self.split), max(1, 2**25 // first.nbytes))
        for index, chunk in zip(chunks, prefetched(self.split, chunks, device), strict=True):
            images[index[0] : index[-1] + 1] = chunk
        return images


def in_batches(count: int, size: int) -> list[np.ndarray]:
    return [np.arange(start, min(start + size, count)) for start in range(0, count, size)]


def prefetched(split: Split, indices: list[np.ndarray], device: torch.device) -> Iterator[Tensor]:
    """The images at each index, read one batch ahead of the consumer."""

    def read(index: np.ndarray) -> Tensor:
        images = torch.from_numpy(split.take(index))
        if device.type != "cuda":
            return images
        with torch.cuda.device(device):
            return images.pin_memory()

    with ThreadPoolExecutor(1) as reader:
        reads = (reader.submit(read, index) for index in indices)
        current = next(reads, None)
        while current is not None:
            following = next(reads, None)
            yield current.result().to(device, non_blocking=device.type == "cuda")
            current = following
