"""Small datasets that ship as arrays: parsed once, fitted to one shape and cached with their labels."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from uda_lightning.data.splits import Domains, Shape, Split
from uda_lightning.data.store import cached, stamps
from uda_lightning.errors import UdaError
from uda_lightning.files import fingerprint

LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # as Pillow's convert("L")
CHUNK_VALUES = 2**20


@dataclass(frozen=True)
class Labelled:
    """One dataset with its official splits."""

    classes: list[str]
    train: Split
    test: Split  # `train` itself where the dataset has no test split


def pair(source: Labelled, target: Labelled) -> Domains:
    """Adapt between the training splits of two datasets with the same classes, and score on their test splits."""
    held_out = source.train.subset(np.arange(0)) if source.test is source.train else source.test
    return Domains(source.classes, source.train, held_out, target.train, target.test)


def cached_split(
    name: str, files: Sequence[Path], shape: Shape, classes: int, parse: Callable[[], tuple[np.ndarray, np.ndarray]]
) -> Split:
    """The split that `parse` reads from `files`, as uint8 (N, H, W, C) images and their labels."""

    @cache
    def parsed() -> tuple[np.ndarray, np.ndarray]:
        images, labels = parse()
        if not len(labels) or len(images) != len(labels):
            raise ValueError(f"{len(images)} images and {len(labels)} labels")
        if labels.min() < 0 or labels.max() >= classes:
            raise ValueError(f"labels outside its {classes} classes")
        return images, labels.astype(np.int64)

    def part(number: int) -> np.ndarray:
        with reading(*files):
            return parsed()[number]

    key = fingerprint(name, stamps(files))
    store = cached(fingerprint(key, shape), lambda: fit(part(0), shape))
    labels = cached(fingerprint(key, "labels"), lambda: [part(1)]).read()
    parsed.cache_clear()
    return Split.of(store, [f"{name}/{row:05d}" for row in range(len(store))], labels)


@contextmanager
def reading(*files: str | Path) -> Iterator[None]:
    """Turn a parser's failure into a message that names its files."""
    try:
        yield
    except (UdaError, MemoryError):
        raise
    except Exception as error:  # the parsers of these formats share no narrower class
        raise UdaError(
            f"Cannot read {' or '.join(map(str, files))} ({error}). "
            "If it is damaged or incomplete, replace it with a fresh copy from its publisher."
        ) from error


def fit(images: np.ndarray, shape: Shape) -> Iterator[np.ndarray]:
    """Chunks of uint8 (N, H, W, 1 or 3) images at `shape`, resized as Pillow's antialiased bilinear filter does."""
    count, height, width, channels = images.shape
    vertical, horizontal = _resampling(height, shape.height), _resampling(width, shape.width).T
    step = max(1, CHUNK_VALUES // max(height * width, shape.height * shape.width))
    for start in range(0, count, step):
        chunk = images[start : start + step].astype(np.float32, order="C")
        if channels > shape.channels:
            chunk = (chunk.reshape(-1, 3) @ LUMA).reshape(-1, height, width, 1)
        if (height, width) != (shape.height, shape.width):
            chunk = (vertical @ np.ascontiguousarray(chunk.transpose(0, 3, 1, 2)) @ horizontal).transpose(0, 2, 3, 1)
        yield np.broadcast_to(np.rint(chunk).astype(np.uint8), (*chunk.shape[:3], shape.channels))


def _resampling(old: int, new: int) -> np.ndarray:
    """Resizing one axis is a (new, old) matrix: the resized identity."""
    return np.array(Image.fromarray(np.eye(old, dtype=np.float32)).resize((old, new), Image.Resampling.BILINEAR))
