"""A user's own images: any labelled source, and a target that needs no labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from uda_lightning.data.class_names import ClassIndex, in_order
from uda_lightning.data.holdout import check_holdout
from uda_lightning.data.images import decode_files
from uda_lightning.data.listing import Listing, list_images
from uda_lightning.data.looks import Looks, sample_looks
from uda_lightning.data.sources import Source, as_path, find_sources, is_path, pooled_classes
from uda_lightning.data.splits import UNLABELLED, Domains, Shape, Split
from uda_lightning.data.target_labels import list_target_labels
from uda_lightning.data.torch_datasets import as_dataset, class_names, label_of, read_dataset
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
    sources, images = find_sources(source, characters, fonts), _find_target(target)
    listed = images if isinstance(images, Listing) else None
    scored, in_target = list_target_labels(as_path(target_labels), listed) if is_path(target_labels) else (None, False)
    listings = [one.listing for one in sources if one.listing is not None]
    _check_target_is_no_class(target, listings)
    aliases = {folder: number for listing in listings for number, folder in listing.folder_of_number.items()}
    if len(listings) == len(sources):  # the classes are known already: refuse before the slow part
        index = ClassIndex(pooled_classes([in_order(listing.labels) for listing in listings]), aliases)
        if scored is not None:
            _numbers(scored, index, target_labels)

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

    def decode(images: Any, labelled: bool = False) -> Split:
        if isinstance(images, Listing):
            decoded = decode_files(images.paths, shape)
            warnings.extend(images.warnings + decoded.warnings)
            labels = _numbers(images, index, target_labels)[decoded.kept] if labelled else None
            return Split.of(decoded.store, [images.names[row] for row in decoded.kept], labels)
        items = read_dataset(images, shape, labelled)
        warnings.extend(items.warnings)
        labels = index.numbers(items.labels, "target_labels") if labelled else None
        return Split.of(items.store, [str(row) for row in range(len(items.store))], labels)

    adapted = tested = decode(images, labelled=target_labels is target and listed is None)
    if scored is not None and in_target:
        warnings += scored.warnings
        known = dict(zip(scored.names, _numbers(scored, index, target_labels).tolist(), strict=True))
        adapted = tested = replace(adapted, labels=np.array([known.get(name, UNLABELLED) for name in adapted.names]))
    elif target_labels is not None and target_labels is not target:
        tested = decode(as_dataset(target_labels) if scored is None else scored, labelled=True)
        if scored is not None:
            warnings.append(f"No image labelled in {target_labels} is in the target, so they serve as a test set.")
    return Domains(index.classes, train, validation, adapted, tested, [one.name for one in sources], False, warnings)


def survey(
    source: Any, target: Any, characters: str | Sequence[str] | None = None, fonts: Any = None, **_: Any
) -> Survey:
    """Measure a sample of each side. It takes `read_folders`' options, and never looks at target labels."""
    sources, images = find_sources(source, characters, fonts), _find_target(target)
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


def _find_target(target: Any) -> Any:
    if target is None:
        raise UdaError("Give data.target: a folder of the images to label.")
    return list_images(as_path(target)) if is_path(target) else as_dataset(target)


def _check_target_is_no_class(target: Any, sources: list[Listing]) -> None:
    folder = as_path(target).resolve() if is_path(target) else None
    for source in sources:
        if folder and folder.parent == source.root.resolve() and folder.name in source.labels:
            raise UdaError(f"The target {target} lies inside the source and would count as a class. Move it out.")


def _numbers(scored: Listing, index: ClassIndex, where: object) -> np.ndarray:
    """A list file's numbers mean nothing to a source with named classes, but its folders' names may."""
    folders = scored.folder_of_number
    if folders and all(index.find(number) is None and index.find(name) is not None for number, name in folders.items()):
        return index.numbers([folders[label] for label in scored.labels], where)
    return index.numbers(scored.labels, where)
