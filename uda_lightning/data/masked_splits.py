"""Splits of image files with their mask files."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from uda_lightning.data.images import decode_files
from uda_lightning.data.listing import Listing
from uda_lightning.data.masks import Legend, MaskFiles
from uda_lightning.data.splits import UNLABELLED, Shape, Split
from uda_lightning.data.store import Store
from uda_lightning.files import fingerprint


class TopRows(Store):
    """Another store's images, cut off at a height."""

    def __init__(self, whole: Store, height: int) -> None:
        self.whole, self.key = whole, fingerprint(whole.key, height)
        self.shape, self.dtype = (len(whole), height, *whole.shape[2:]), whole.dtype

    def take(self, rows: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.whole.take(rows)[:, : self.shape[1]])


def masked_split(
    images: Listing, masks: Sequence[str | None], legend: Legend, shape: Shape, warnings: list[str], top: float = 1.0
) -> Split:
    """`masks` has a path or None for each image. Only the `top` share of each image is kept. Adds to `warnings`."""
    decoded = decode_files(images.paths, replace(shape, height=round(shape.height / top)))
    warnings += images.warnings + decoded.warnings
    store = decoded.store if top == 1 else TopRows(decoded.store, shape.height)
    names, paths = [images.names[row] for row in decoded.kept], [masks[row] for row in decoded.kept]
    split = Split.of(store, names, [0 if path else UNLABELLED for path in paths])
    return replace(split, masks=(MaskFiles(paths, legend, (shape.height, shape.width), top),)) if any(paths) else split
