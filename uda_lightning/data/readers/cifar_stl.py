"""CIFAR-10 and STL-10, which share nine classes."""

import pickle
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from uda_lightning.data.arrays import Labelled, cached_split, pair
from uda_lightning.data.download import Remote, unpack
from uda_lightning.data.splits import UNLABELLED, Domains, Shape, Split
from uda_lightning.errors import unknown
from uda_lightning.files import data_root

# CIFAR's "automobile" takes STL's name, so that classes can be matched by name.
CIFAR_CLASSES = ["airplane", "car", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]
STL_CLASSES = ["airplane", "bird", "car", "cat", "deer", "dog", "horse", "monkey", "ship", "truck"]
SHARED = [name for name in CIFAR_CLASSES if name in STL_CLASSES]

# Addresses and checksums are torchvision's.
CIFAR = Remote("cifar-10-python.tar.gz", ("https://www.cs.toronto.edu/~kriz/",), "c58f30108f718f92721af3b95e74349a")
STL = Remote("stl10_binary.tar.gz", ("http://ai.stanford.edu/~acoates/stl10/",), "91f7769df0f17e558f3565bffb0c7dfb")


def read_cifar_stl(shape: Shape, source: str = "cifar", target: str = "stl") -> Domains:
    """Both datasets without frogs and monkeys, labelled in CIFAR's order."""
    for name in (source, target):
        if name not in OBJECTS:
            raise unknown("dataset", name, OBJECTS)
    return pair(_shared(OBJECTS[source](shape)), _shared(OBJECTS[target](shape)))


def cifar(shape: Shape) -> Labelled:
    folder = unpack(CIFAR, data_root(), "cifar-10-batches-py")

    def read(split: str, files: list[Path]) -> Split:
        return cached_split(f"cifar/{split}", files, shape, len(CIFAR_CLASSES), lambda: _parse_batches(files))

    train = [folder / f"data_batch_{number}" for number in range(1, 6)]
    return Labelled(CIFAR_CLASSES, read("train", train), read("test", [folder / "test_batch"]))


def stl(shape: Shape) -> Labelled:
    folder = unpack(STL, data_root(), "stl10_binary")

    def read(split: str) -> Split:
        files = [folder / f"{split}_X.bin", folder / f"{split}_y.bin"]
        return cached_split(f"stl/{split}", files, shape, len(STL_CLASSES), lambda: _parse_binary(*files))

    return Labelled(STL_CLASSES, read("train"), read("test"))


OBJECTS = {"cifar": cifar, "stl": stl}


def _shared(dataset: Labelled) -> Labelled:
    renumbered = np.array([SHARED.index(name) if name in SHARED else UNLABELLED for name in dataset.classes])

    def keep(split: Split) -> Split:
        labels = renumbered[split.labels]
        return replace(split, labels=labels).subset(labels != UNLABELLED)

    return Labelled(SHARED, keep(dataset.train), keep(dataset.test))


class ArrayUnpickler(pickle.Unpickler):
    """Builds arrays and plain values only. Files put in place by hand are not checksummed, and must not run code."""

    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core.", "numpy._core.")  # the files predate NumPy 2
        if f"{module}.{name}" not in ("numpy._core.multiarray._reconstruct", "numpy.ndarray", "numpy.dtype"):
            raise pickle.UnpicklingError(f"it holds {module}.{name}, which is no array")
        return super().find_class(module, name)


def _parse_batches(files: list[Path]) -> tuple[np.ndarray, np.ndarray]:
    batches = []
    for path in files:
        with path.open("rb") as file:
            batches.append(ArrayUnpickler(file, encoding="latin1").load())
    images = np.concatenate([batch["data"] for batch in batches]).reshape(-1, 3, 32, 32)
    return images.transpose(0, 2, 3, 1), np.concatenate([batch["labels"] for batch in batches])


def _parse_binary(images: Path, labels: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each channel is stored column by column, and labels start at 1."""
    pixels = np.fromfile(images, np.uint8).reshape(-1, 3, 96, 96)
    return pixels.transpose(0, 3, 2, 1), np.fromfile(labels, np.uint8).astype(np.int64) - 1
