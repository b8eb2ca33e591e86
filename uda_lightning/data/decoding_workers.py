"""Decode many files in processes. Threads stop gaining at a few cores, because Pillow parses headers in Python."""

import multiprocessing
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch.utils.data import DataLoader

from uda_lightning.data.images import ImageBatch, UnreadableImage, read_image, stream_images
from uda_lightning.data.splits import Shape
from uda_lightning.memory import keep_freed_memory

MOST_WORKERS = 32
# With fewer batches for each, workers take longer to start than they save.
FEWEST_BATCHES = 2

Done = TypeVar("Done")


def map_batches(work: Callable[[ImageBatch], Done], paths: Sequence[str], shape: Shape, batch: int) -> Iterable[Done]:
    """`work` on each decoded batch, in order. It may run in a forked process, so it must not touch a GPU."""
    workers = min(torch.get_num_threads(), len(paths) // (FEWEST_BATCHES * batch), MOST_WORKERS)
    # Only Linux can fork safely; elsewhere each process would import torch again.
    if workers < 2 or sys.platform != "linux" or multiprocessing.current_process().daemon:
        return map(work, stream_images(paths, shape, batch))
    positions: Any = range(len(paths))
    return DataLoader(
        positions,
        batch,
        num_workers=workers,
        collate_fn=lambda rows: work(_decode(paths, shape, rows)),
        worker_init_fn=lambda _: keep_freed_memory(),
        multiprocessing_context="fork",
    )


def _decode(paths: Sequence[str], shape: Shape, positions: list[int]) -> ImageBatch:
    images, skipped = {}, {}
    for position in positions:
        try:
            images[position] = read_image(paths[position], shape)
        except UnreadableImage as error:
            skipped[paths[position]] = error.reason
    pixels = np.array(list(images.values()), np.uint8).reshape(-1, shape.height, shape.width, shape.channels)
    return ImageBatch(pixels, np.array(list(images), int), skipped)
