"""A user's own target: images in a folder, a list or a Dataset, and any labels for scoring them."""

from dataclasses import replace
from typing import Any

import numpy as np

from uda_lightning.data.class_names import ClassIndex
from uda_lightning.data.images import decode_files
from uda_lightning.data.listing import Listing, list_images
from uda_lightning.data.sources import as_path, is_path
from uda_lightning.data.splits import UNLABELLED, Shape, Split
from uda_lightning.data.target_labels import list_target_labels
from uda_lightning.data.torch_datasets import as_dataset, read_dataset
from uda_lightning.errors import UdaError


class Target:
    """Found and listed when made; decoded only by `read`."""

    def __init__(self, images: Any, labels: Any = None) -> None:
        if images is None:
            raise UdaError("Give data.target: a folder of the images to label.")
        self.images = list_images(as_path(images)) if is_path(images) else as_dataset(images)
        self.labels, self.carries_labels = labels, labels is images and not is_path(images)
        listed = self.images if isinstance(self.images, Listing) else None
        self.scored: Listing | None = None
        self.in_target = False
        if is_path(labels):
            self.scored, self.in_target = list_target_labels(as_path(labels), listed)

    def numbers(self, index: ClassIndex) -> np.ndarray:
        """The class of each listed label."""
        if self.scored is None:
            return np.empty(0, np.int64)
        # A list file's numbers mean nothing to a source with named classes, but its folders' names may.
        folders = self.scored.folder_of_number
        if folders and all(index.find(key) is None and index.find(name) is not None for key, name in folders.items()):
            return index.numbers([folders[label] for label in self.scored.labels], self.labels)
        return index.numbers(self.scored.labels, self.labels)

    def read(self, shape: Shape, index: ClassIndex) -> tuple[Split, Split, list[str]]:
        """The images to adapt to, the images to score, and warnings."""
        warnings: list[str] = []

        def decode(images: Any, labelled: bool) -> Split:
            if isinstance(images, Listing):
                decoded = decode_files(images.paths, shape)
                warnings.extend(images.warnings + decoded.warnings)
                labels = self.numbers(index)[decoded.kept] if labelled else None
                return Split.of(decoded.store, [images.names[row] for row in decoded.kept], labels)
            items = read_dataset(images, shape, labelled)
            warnings.extend(items.warnings)
            labels = index.numbers(items.labels, "target_labels") if labelled else None
            return Split.of(items.store, [str(row) for row in range(len(items.store))], labels)

        adapted = tested = decode(self.images, self.carries_labels)
        if self.scored is not None and self.in_target:
            warnings += self.scored.warnings
            known = dict(zip(self.scored.names, self.numbers(index).tolist(), strict=True))
            adapted = tested = replace(
                adapted, labels=np.array([known.get(name, UNLABELLED) for name in adapted.names])
            )
        elif self.scored is not None:
            tested = decode(self.scored, labelled=True)
            warnings.append(f"No image labelled in {self.labels} is in the target, so they serve as a test set.")
        elif self.labels is not None and not self.carries_labels:
            tested = decode(as_dataset(self.labels), labelled=True)
        return adapted, tested, warnings
