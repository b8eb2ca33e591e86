"""What a reader returns: decoded images of two domains, and their labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from uda_lightning.data.store import Store
from uda_lightning.files import fingerprint

UNLABELLED = -1


@dataclass(frozen=True)
class Shape:
    """The size at which images are stored."""

    height: int
    width: int
    channels: int


@dataclass(frozen=True)
class Split:
    """Rows of one or more stores. Subsets and unions copy no pixels."""

    stores: tuple[Store, ...]
    origin: np.ndarray  # which store holds each image; in a pooled source, its domain
    rows: np.ndarray
    names: np.ndarray  # for files, the path as `predictions.csv` shows it
    labels: np.ndarray  # int64 (N,), UNLABELLED where unknown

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
    def labelled(self) -> bool:
        return bool((self.labels != UNLABELLED).any())

    @property
    def fingerprint(self) -> str:
        """Identifies the images, and says nothing about their labels."""
        return fingerprint([store.key for store in self.stores], self.origin.tolist(), self.rows.tolist())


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
