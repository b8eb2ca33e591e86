"""What `source=` may name, and how each kind is read."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from uda_lightning.data.arrays import Labelled
from uda_lightning.data.class_names import ClassIndex, in_order, nfc
from uda_lightning.data.fonts import font_dataset
from uda_lightning.data.holdout import hold_out
from uda_lightning.data.images import decode_files
from uda_lightning.data.listing import Listing, find_images, is_hidden, list_labelled, some
from uda_lightning.data.readers.builtin import BUILTIN
from uda_lightning.data.readers.signs import pictograms
from uda_lightning.data.splits import Shape, Split
from uda_lightning.data.torch_datasets import as_dataset, class_names, read_dataset
from uda_lightning.errors import UdaError, unknown

MAX_CLASSES = 50_000
REFERENCE_IMAGES = 3  # with at most this many in every class, a source is grown by augmentation
FONT_SUFFIXES = (".ttf", ".otf", ".ttc")


@dataclass(frozen=True)
class Source:
    """One source domain, found but not yet decoded. Exactly one of the last three fields is set."""

    name: str
    listing: Listing | None = None
    builtin: Callable[[Shape], Labelled] | None = None
    dataset: Any = None

    @property
    def is_reference(self) -> bool:
        if self.listing is None:
            return self.builtin is pictograms
        return max(Counter(self.listing.labels).values()) <= REFERENCE_IMAGES

    def read(self, shape: Shape, holdout: float) -> tuple[Labelled, list[str]]:
        """The decoded domain, numbered by its own classes, and any warnings."""
        if self.builtin is pictograms:  # its reader doubles the size itself
            if shape.channels != 4:
                raise UdaError("pictograms can be pooled only with other sources of up to 3 images per class.")
            return pictograms(Shape(shape.height // 2, shape.width // 2, 4)), []
        if self.builtin:
            found = self.builtin(shape)
            return Labelled(found.classes, *hold_out(found.train, holdout)) if found.test is found.train else found, []
        if self.listing is not None:
            decoded = decode_files(self.listing.paths, shape)
            store, warnings = decoded.store, self.listing.warnings + decoded.warnings
            classes = in_order(self.listing.labels)
            names, labels = (
                [column[row] for row in decoded.kept] for column in (self.listing.names, self.listing.labels)
            )
            if lost := in_order(set(classes) - set(labels)):
                raise UdaError(f"{self.name} has no readable image of the class {some(lost)}. {decoded.warnings[0]}")
        else:
            items = read_dataset(self.dataset, shape, labelled=True)
            store, labels, warnings = items.store, items.labels, items.warnings
            classes = list(dict.fromkeys([*class_names(self.dataset), *in_order(labels)]))
            names = [f"{self.name}/{row}" for row in range(len(store))]
        whole = Split.of(store, names, ClassIndex(classes).numbers(labels, self.name))
        return Labelled(classes, *hold_out(whole, holdout)), warnings


def is_path(given: object) -> bool:
    return isinstance(given, str | int | os.PathLike)  # the command line turns a folder named 2024 into a number


def as_path(given: object) -> Path:
    return Path(str(given)).expanduser()


def find_sources(source: Any, characters: Any = None, fonts: Any = None) -> list[Source]:
    """`source` is a path, a built-in dataset's name or a Dataset, or a list of those."""
    # A list of (image, label) pairs is itself a Dataset.
    several = isinstance(source, Sequence) and not is_path(source) and not any(isinstance(s, tuple) for s in source)
    given = list(source) if several else [source]
    if source is None or not given:
        raise UdaError("Give data.source: class folders, a CSV of paths and labels, or a built-in dataset's name.")
    if (characters is not None or fonts is not None) and not any(is_path(s) and str(s) == "fonts" for s in given):
        raise UdaError("characters and fonts describe a drawn source. Set data.source=fonts to use them.")
    sources = [_find(one, characters, fonts) for one in given]
    names = [one.name for one in sources]
    return [replace(s, name=f"{s.name} {n + 1}") if names.count(s.name) > 1 else s for n, s in enumerate(sources)]


def _find(given: Any, characters: Any, fonts: Any) -> Source:
    if not is_path(given):
        dataset = as_dataset(given)
        return Source(type(dataset).__name__, dataset=dataset)
    name, path = str(given), as_path(given)
    if name == "fonts" and (characters is not None or fonts is not None):
        texts = _characters("0123456789" if characters is None else characters)
        check_classes(texts, "characters")
        return Source(name, builtin=partial(font_dataset, texts, None if fonts is None else _font_files(fonts)))
    if name in BUILTIN and not (path.is_dir() and find_images(path)):
        return Source(name, builtin=BUILTIN[name])
    if not path.exists() and name == path.stem:
        raise UdaError(f"There is no folder {path.absolute()}. {unknown('built-in source', name, BUILTIN)}")
    return Source(path.stem if path.is_file() else path.resolve().name, listing=list_labelled(path))


def _characters(characters: Any) -> list[str]:
    if isinstance(characters, str | int):
        characters = "".join(nfc(str(characters)).split())
    return list(dict.fromkeys(nfc(str(character)) for character in characters))


def _font_files(fonts: Any) -> list[Path]:
    files = []
    for path in map(as_path, [fonts] if is_path(fonts) else fonts):
        inside = (file for file in sorted(path.rglob("*")) if file.suffix.lower() in FONT_SUFFIXES)
        found = [f for f in inside if not any(map(is_hidden, f.relative_to(path).parts))] if path.is_dir() else [path]
        if not found:
            raise UdaError(f"No fonts in {path}; expected {', '.join(FONT_SUFFIXES)} files.")
        files += found
    return files


def pooled_classes(class_lists: Sequence[Sequence[str]]) -> list[str]:
    """The first source's classes, then those that each later source adds."""
    classes: list[str] = []
    for names in class_lists:
        index = ClassIndex(classes)
        classes += [name for name in names if index.find(name) is None]
    check_classes(classes, "The source")
    return classes


def check_classes(classes: Sequence[str], where: str) -> None:
    if len(classes) < 2:
        only = f"only one class, '{classes[0]}'" if classes else "no class"
        raise UdaError(f"{where} has {only}. A classifier needs images of at least two classes.")
    if len(classes) > MAX_CLASSES:
        raise UdaError(
            f"{where} has {len(classes):,} classes, over the limit of {MAX_CLASSES:,}. "
            f"Are these really its labels: {some(classes, 3)}?"
        )
