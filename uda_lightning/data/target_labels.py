"""Which target images the labels given for scoring belong to."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from uda_lightning.data.label_table import Row, read_rows
from uda_lightning.data.listing import (
    Listing,
    by_folder,
    list_images,
    list_table,
    match_rows,
    one_label_each,
    some,
)


def list_target_labels(path: Path, target: Listing | None) -> tuple[Listing, bool]:
    """The labelled images, and whether they are the target's (under its names) rather than a separate test set."""
    if path.is_file():
        rows = [row for row in read_rows(path) if row.label]
        names = _rows_in_target(rows, path, target) if target and rows else [None] * len(rows)
        if target is None or not any(names):
            return list_table(path), False
        labels, warnings = one_label_each(names, rows, path), []
        others = [row.path for row, name in zip(rows, names, strict=True) if name is None]
    else:
        given = by_folder(list_images(path))
        if target is None or not any(names := _same_files(given.paths, target)):
            return given, False
        labels = {name: label for name, label in zip(names, given.labels, strict=True) if name}
        others = [own for own, name in zip(given.names, names, strict=True) if name is None]
        warnings = [] if path.resolve() == target.root.resolve() else given.warnings
    if others:
        warnings = [*warnings, f"{len(others)} images labelled in {path} are not in the target: {some(others)}."]
    return replace(target, names=list(labels), labels=list(labels.values()), warnings=warnings), True


def _rows_in_target(rows: Sequence[Row], table: Path, target: Listing) -> list[str | None]:
    """A path that leads to a file as written means that file or its copy. Any other is matched by its ending."""
    beside = {number: str(table.parent / row.path) for number, row in enumerate(rows)}
    existing = {number: file for number, file in beside.items() if os.path.isfile(file)}  # noqa: PTH113
    names: list[str | None] = [None] * len(rows)
    if len(existing) < len(rows):  # the table does not sit with its images, so paths count from the target first
        exact = set(target.names)
        names = [row.path if row.path in exact else None for row in rows]
        existing = {number: file for number, file in existing.items() if names[number] is None}
    for number, name in zip(existing, _same_files(list(existing.values()), target), strict=True):
        names[number] = name
    if rest := [number for number, name in enumerate(names) if name is None and number not in existing]:
        for number, name in zip(rest, match_rows([rows[number] for number in rest], target, table), strict=True):
            names[number] = name
    return names


def _same_files(files: Sequence[str], target: Listing) -> list[str | None]:
    """The target's name for each file or its copy. File names alone would mislead: every camera writes IMG_0001."""
    if not files:
        return []
    real_folder = cache(os.path.realpath)

    def place(file: str) -> tuple[str, str]:
        folder, name = os.path.split(file)
        return real_folder(folder), name

    names = dict(zip(target.paths, target.names, strict=True))
    by_place = {place(file): name for file, name in names.items()}
    found = [by_place.get(place(file)) for file in files]
    if all(found):
        return found

    def content(file: str) -> bytes:
        with open(file, "rb") as stream:  # noqa: PTH123
            return hashlib.file_digest(stream, "sha256").digest()

    sizes, copies, taken = set(), defaultdict(list), set(found)
    for file, name in zip(files, found, strict=True):
        with suppress(OSError):
            sizes.add(None if name else os.path.getsize(file))  # noqa: PTH202
    for file, name in names.items():
        with suppress(OSError):
            if name not in taken and os.path.getsize(file) in sizes:  # noqa: PTH202
                copies[content(file)].append(name)
    for number, file in enumerate(files):
        with suppress(OSError):
            if copies and found[number] is None and (twins := copies.get(content(file))):
                found[number] = twin = max(twins, key=lambda name: Path(name).name == Path(file).name)
                twins.remove(twin)
    return found
