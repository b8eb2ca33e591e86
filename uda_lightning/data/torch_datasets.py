"""A user's own torch Dataset, read one item at a time into a store on disk."""

import hashlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from uda_lightning.data.class_names import nfc
from uda_lightning.data.images import to_array, to_uint8
from uda_lightning.data.splits import Shape
from uda_lightning.data.store import Store, cached
from uda_lightning.errors import UdaError
from uda_lightning.files import cache_root, fingerprint

EXPECTED = "Each item should be (image, label), with the image a PIL image, an array or a tensor."


@dataclass(frozen=True)
class Items:
    store: Store
    labels: list[str]  # class names; empty unless asked for
    warnings: list[str]


def as_dataset(given: Any) -> Any:
    """The Dataset itself, or the one inside a DataLoader."""
    dataset = given.dataset if hasattr(given, "batch_sampler") else given
    if not hasattr(dataset, "__len__") or not hasattr(dataset, "__getitem__") or not len(dataset):
        raise UdaError(f"Expected a path, or a Dataset with a length and at least one item; got {given!r}.")
    return dataset


def class_names(dataset: Any) -> list[str]:
    """The Dataset's `classes`, also through the Subsets that `random_split` makes."""
    if hasattr(dataset, "indices") and hasattr(dataset, "dataset"):
        return class_names(dataset.dataset)
    return [nfc(str(name)) for name in getattr(dataset, "classes", ())]


def pixels_of(item: Any) -> Any:
    return item[0] if isinstance(item, tuple | list) else item


def as_picture(pixels: Any) -> Image.Image:
    """A tensor has its channels first and an array has them last, unless its sizes say otherwise."""
    if isinstance(pixels, Image.Image):
        return pixels
    is_tensor = hasattr(pixels, "detach")
    if is_tensor:
        pixels = (pixels.float() if pixels.is_floating_point() else pixels).numpy(force=True)
    array = np.asarray(pixels)
    if array.ndim == 3 and array.shape[0] <= 4 and (is_tensor or array.shape[2] > 4):
        array = array.transpose(1, 2, 0)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.dtype.kind not in "buif" or not array.size or array.ndim not in (2, 3) or array.shape[2:] > (4,):
        raise UdaError(f"The Dataset gave a {type(pixels).__name__} of shape {array.shape} as an image. {EXPECTED}")
    return Image.fromarray(to_uint8(array))


def label_of(item: Any, classes: list[str]) -> str:
    label = item[1] if isinstance(item, tuple | list) and len(item) > 1 else None
    label = label.item() if label is not None and hasattr(label, "item") and np.prod(label.shape) == 1 else label
    if isinstance(label, str):
        return nfc(label)
    if not isinstance(label, int | float) or label < 0 or label % 1 or (classes and label >= len(classes)):
        limit = f" below {len(classes)}" if classes else ""
        raise UdaError(f"The Dataset gave the label {label!r}, not a name or a class number{limit}. {EXPECTED}")
    return classes[int(label)] if classes else str(int(label))


def read_dataset(dataset: Any, shape: Shape, labelled: bool) -> Items:
    """Nothing says whether a Dataset has changed, so it is read on every run and cached by its content."""
    classes, labels, digest, normalised = class_names(dataset), [], hashlib.sha256(), False
    row = (shape.height, shape.width, shape.channels)
    cache_root().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=cache_root()) as spool:
        for number in range(len(dataset)):
            item = dataset[number]
            pixels = pixels_of(item)
            raw = to_array(as_picture(pixels), shape).tobytes()
            normalised = normalised or (hasattr(pixels, "min") and bool(pixels.min() < 0))
            spool.write(raw)
            digest.update(raw)
            if labelled:
                labels.append(label_of(item, classes))

        def chunks() -> Iterator[np.ndarray]:
            spool.seek(0)
            while raw := spool.read(64 * int(np.prod(row))):
                yield np.frombuffer(raw, np.uint8).reshape(-1, *row)

        store = cached(fingerprint("dataset", shape, digest.hexdigest()), chunks)
    warning = (
        f"{type(dataset).__name__} gives negative pixel values, so each image was stretched to 0-255. "
        "Leave normalisation out of its transform: the model does its own."
    )
    return Items(store, labels, [warning] if normalised else [])
