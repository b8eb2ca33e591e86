"""Photo targets unlike a benchmark's: skewed, missing classes, tiny or unshifted. Used by `data=photo_shifts`."""

from dataclasses import replace

import numpy as np

from uda_lightning.data.readers.photos import BENCHMARKS, read_photos
from uda_lightning.data.splits import Domains, Shape


def read_photo_shifts(shape: Shape, dataset: str, source: str, target: str, case: str, draw: int) -> Domains:
    """`draw` picks the images, and which classes are rare or missing."""
    random = np.random.default_rng(draw)
    domains = read_photos(shape, dataset, source, target)
    if case == "unshifted":
        order = random.permutation(len(domains.source))
        half = domains.source.subset(order[1::2])
        return replace(domains, source=domains.source.subset(order[::2]), target=half, target_test=half)
    labels, classes = domains.target.labels, BENCHMARKS[dataset].class_count
    rank = random.permutation(classes)[labels] / (classes - 1)
    kept = {
        "plain": np.ones(len(rank), bool),
        "skewed": random.random(len(rank)) < 50.0**-rank,
        "missing": rank < 0.5,
        "tiny": random.permutation(len(rank)) < 100,
    }[case]
    subset = domains.target.subset(np.flatnonzero(kept))
    return replace(domains, target=subset, target_test=subset)
