"""Targets unlike a benchmark's: skewed, missing classes, tiny, unshifted or textured."""

from dataclasses import replace

import numpy as np
import torch
from sklearn.datasets import load_sample_images

from uda_lightning.data.readers.builtin import BUILTIN
from uda_lightning.data.readers.photos import read_photos
from uda_lightning.data.splits import Domains, Shape, Split
from uda_lightning.data.store import Store


def read_shifted(shape: Shape, source: str, target: str, case: str, draw: int) -> Domains:
    """Training splits only, scored on the adaptation images. `draw` picks which classes are rare or missing."""
    labelled = BUILTIN[source](shape)
    random = np.random.default_rng(draw)
    train, unlabelled = labelled.train, BUILTIN[source if target == "same" else target](shape).train
    if target == "same":
        order = random.permutation(len(train))
        train, unlabelled = train.subset(order[::2]), train.subset(order[1::2])
    unlabelled = unlabelled.sample(4000)
    classes = len(labelled.classes)
    unlabelled = on_photos(unlabelled, random) if case == "textured" else thinned(unlabelled, classes, case, random)
    return Domains(labelled.classes, train, labelled.test, unlabelled, unlabelled)


def read_photo_shifts(shape: Shape, dataset: str, source: str, target: str, case: str, draw: int) -> Domains:
    random = np.random.default_rng(draw)
    domains = read_photos(shape, dataset, source, target)
    if case == "unshifted":
        order = random.permutation(len(domains.source))
        half = domains.source.subset(order[1::2])
        return replace(domains, source=domains.source.subset(order[::2]), target=half, target_test=half)
    subset = thinned(domains.target, len(domains.classes), case, random)
    return replace(domains, target=subset, target_test=subset)


def thinned(split: Split, classes: int, case: str, random: np.random.Generator) -> Split:
    rank = random.permutation(classes)[split.labels] / (classes - 1)
    kept = {
        "plain": np.ones(len(rank), bool),
        "skewed": random.random(len(rank)) < 50.0**-rank,
        "missing": rank < 0.5,
        "tiny": random.permutation(len(rank)) < 100,
    }[case]
    return split.subset(np.flatnonzero(kept))


def on_photos(split: Split, random: np.random.Generator) -> Split:
    """|image - patch of a photo|, the recipe of MNIST-M."""
    images = split.take(np.arange(len(split)))
    count, height, width, channels = images.shape
    photos = np.stack(load_sample_images().images)
    patches = torch.from_numpy(photos).unfold(1, height, 1).unfold(2, width, 1)
    patches = patches[tuple(random.integers(0, size, count) for size in patches.shape[:3])].movedim(1, 3).float()
    patches = patches if channels == 3 else patches.mean(3, keepdim=True)
    blended = np.abs(patches.numpy() - images).astype(np.uint8)
    return replace(Split.of(Store(blended, f"textured-{split.fingerprint}"), split.names), labels=split.labels)
