"""What a reader returns: decoded images of two domains, and their labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypedDict

import numpy as np

from uda_lightning.data.store import Store
from uda_lightning.files import fingerprint

UNLABELLED = -1
IGNORED = 255  # a pixel of a stored mask that has no class


@dataclass(frozen=True)
class Shape:
    """The size at which images are stored."""

    height: int
    width: int
    channels: int


class Masks:
    """The masks of one store's images, row for row. `store` holds them at the images' size."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def originals(self, rows: np.ndarray) -> list[np.ndarray]:
        """At their own resolution."""
        return list(self.store.take(rows))


@dataclass(frozen=True)
class Split:
    """Rows of one or more stores. Subsets and unions copy no pixels."""

    stores: tuple[Store, ...]
    origin: np.ndarray  # which store holds each image; in a pooled source, its domain
    rows: np.ndarray
    names: np.ndarray  # for files, the path as `predictions.csv` shows it
    labels: np.ndarray  # int64 (N,), UNLABELLED where unknown; in segmentation, 0 for an image that has a mask
    masks: tuple[Masks, ...] = ()  # one for each store, or none

    @classmethod
    def of(cls, store: Store, names: Sequence[str], labels: Sequence[int] | np.ndarray | None = None) -> Self:
        count = len(store)
        known = np.full(count, UNLABELLED) if labels is None else labels
        return cls(
            (store,), np.zeros(count, np.int64), np.arange(count), np.array(names, object), np.asarray(known, np.int64)
        )

    @classmethod
    def pool(cls, splits: Sequence["Split"]) -> Self:
        offsets = np.cumsum([0, *(len(split.stores) for split in splits)])
        return cls(
            tuple(store for split in splits for store in split.stores),
            np.concatenate([split.origin + offset for split, offset in zip(splits, offsets, strict=False)]),
            np.concatenate([split.rows for split in splits]),
            np.concatenate([split.names for split in splits]),
            np.concatenate([split.labels for split in splits]),
            tuple(masks for split in splits for masks in split.masks),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, index: np.ndarray) -> Self:
        return replace(
            self, origin=self.origin[index], rows=self.rows[index], names=self.names[index], labels=self.labels[index]
        )

    def sample(self, count: int) -> Self:
        """At most `count` images: always the same ones, chosen without looking at labels."""
        return self.subset(np.sort(np.random.default_rng(0).permutation(len(self))[:count]))

    def take(self, index: np.ndarray) -> np.ndarray:
        """The images at `index`, as (N, height, width, channels)."""
        origin, rows = self.origin[index], self.rows[index]
        if len(self.stores) == 1:
            return self.stores[0].take(rows)
        images = np.empty((len(rows), *self.stores[0].shape[1:]), self.stores[0].dtype)
        for number, store in enumerate(self.stores):
            images[origin == number] = store.take(rows[origin == number])
        return images

    @property
    def mask_split(self) -> Self:
        """The same rows with masks in place of images: uint8 (N, height, width), at the images' size."""
        return replace(self, stores=tuple(masks.store for masks in self.masks), masks=())

    def original_masks(self, index: np.ndarray) -> list[np.ndarray]:
        """The masks at `index`, each at its own resolution."""
        origin, rows = self.origin[index], self.rows[index]
        found = [iter(masks.originals(rows[origin == number])) for number, masks in enumerate(self.masks)]
        return [next(found[number]) for number in origin]

    @property
    def labelled(self) -> bool:
        return bool((self.labels != UNLABELLED).any())

    @property
    def fingerprint(self) -> str:
        """Identifies the images and any masks, and says nothing about `labels`."""
        stores = (*self.stores, *(masks.store for masks in self.masks))
        return fingerprint([store.key for store in stores], self.origin.tolist(), self.rows.tolist())


class MaskStyle(TypedDict):
    """What prediction needs to write masks like the dataset's own. Plain values, since it is saved with the model."""

    ids: list[int]  # of each class
    colours: list[int]  # 0xRRGGBB
    # Height and width of the target's median and largest images; empty where every image is one whole view.
    image_sizes: list[list[int]]


@dataclass(frozen=True)
class Domains:
    """One adaptation problem. The labels of `target` and `target_test` are for scoring only."""

    classes: list[str]
    source: Split
    source_test: Split  # held out from training; may be empty
    target: Split
    target_test: Split  # `target` itself where the protocol scores the adaptation images
    source_names: list[str] = field(default_factory=lambda: ["source"])  # one per store of `source`
    open_set: bool = False  # the last class stands for everything that the source lacks
    warnings: list[str] = field(default_factory=list)
    mask_style: MaskStyle | None = None
