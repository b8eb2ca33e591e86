"""Decode many files in processes. Threads stop gaining at a few cores, because Pillow parses headers in Python."""

import os
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from torch.utils.data import DataLoader

from uda_lightning.data.images import ImageBatch, UnreadableImage, read_image, stream_images
from uda_lightning.data.splits import Shape

FEWEST_CORES, MOST_WORKERS = 4, 16
FEWEST_FILES = 1000


def decoded_batches(paths: Sequence[str], shape: Shape, batch: int) -> Iterable[ImageBatch]:
    """What `stream_images` yields. Only Linux can fork safely; elsewhere each process would import torch again."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 0
    if cores < FEWEST_CORES or len(paths) < FEWEST_FILES:
        return stream_images(paths, shape, batch)
    positions: Any = range(len(paths))
    return DataLoader(
        positions,
        batch,
        num_workers=min(cores, MOST_WORKERS),
        collate_fn=partial(_decode, paths, shape),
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
