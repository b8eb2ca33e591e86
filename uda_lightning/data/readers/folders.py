"""A user's own images: any labelled source, and a target that needs no labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from uda_lightning.data.class_names import ClassIndex, in_order
from uda_lightning.data.holdout import check_holdout
from uda_lightning.data.listing import Listing
from uda_lightning.data.looks import Looks, sample_looks
from uda_lightning.data.sources import Source, as_path, find_sources, is_path, pooled_classes
from uda_lightning.data.splits import Domains, Shape, Split
from uda_lightning.data.targets import Target
from uda_lightning.data.torch_datasets import class_names, label_of
from uda_lightning.errors import UdaError

DOUBLED_BELOW = 100  # smaller references are stored at twice the size, so that warping them loses no detail
BUILTIN_SHAPE = Shape(32, 32, 3)


@dataclass(frozen=True)
class Survey:
    source: Looks
    target: Looks
    classes: int  # for a Dataset without `classes`, those seen in the sample
    reference: bool


def read_folders(
    shape: Shape,
    source: Any,
    target: Any,
    target_labels: Any = None,
    holdout: float = 0.1,
    characters: str | Sequence[str] | None = None,
    fonts: Any = None,
) -> Domains:
    """See docs/input-files.md for what each argument may be. A reference source is stored with 4 channels."""
    check_holdout(holdout)
    sources, unlabelled = find_sources(source, characters, fonts), Target(target, target_labels)
    listings = [one.listing for one in sources if one.listing is not None]
    _check_target_is_no_class(target, listings)
    aliases = {folder: number for listing in listings for number, folder in listing.folder_of_number.items()}
    if len(listings) == len(sources):  # the classes are known already: refuse before the slow part
        unlabelled.numbers(ClassIndex(pooled_classes([in_order(listing.labels) for listing in listings]), aliases))

    reference = all(one.is_reference for one in sources)
    scale = 2 if max(shape.height, shape.width) < DOUBLED_BELOW else 1
    stored = Shape(scale * shape.height, scale * shape.width, 4) if reference else shape
    parts, notes = zip(*(one.read(stored, 0 if reference else holdout) for one in sources), strict=True)
    warnings = [warning for note in notes for warning in note]
    index = ClassIndex(pooled_classes([part.classes for part in parts]), aliases)

    def pool(splits: list[Split]) -> Split:
        numbers = [index.numbers(part.classes, "The source") for part in parts]
        return Split.pool([replace(s, labels=own[s.labels]) for s, own in zip(splits, numbers, strict=True)])

    train = pool([part.train for part in parts])
    validation = train if reference else pool([part.test for part in parts])

    adapted, tested, target_warnings = unlabelled.read(shape, index)
    names = [one.name for one in sources]
    return Domains(index.classes, train, validation, adapted, tested, names, False, warnings + target_warnings)


def survey(
    source: Any, target: Any, characters: str | Sequence[str] | None = None, fonts: Any = None, **_: Any
) -> Survey:
    """Measure a sample of each side. It takes `read_folders`' options, and never looks at target labels."""
    sources, images = find_sources(source, characters, fonts), Target(target).images
    collections, classes = zip(*map(_open, sources), strict=True)
    return Survey(
        sample_looks(collections),
        sample_looks([images.paths if isinstance(images, Listing) else images]),
        len(pooled_classes(classes)),
        all(one.is_reference for one in sources),
    )


def _open(source: Source) -> tuple[Any, list[str]]:
    """The source's images, undecoded where they can be, and its classes."""
    if source.listing is not None:
        return source.listing.paths, in_order(source.listing.labels)
    if source.builtin:
        found = source.builtin(BUILTIN_SHAPE)
        return found.train, found.classes
    rows = np.unique(np.linspace(0, len(source.dataset) - 1, 64).astype(int)).tolist()
    return source.dataset, class_names(source.dataset) or in_order(label_of(source.dataset[row], []) for row in rows)


def _check_target_is_no_class(target: Any, sources: list[Listing]) -> None:
    folder = as_path(target).resolve() if is_path(target) else None
    for source in sources:
        if folder and folder.parent == source.root.resolve() and folder.name in source.labels:
            raise UdaError(f"The target {target} lies inside the source and would count as a class. Move it out.")
