"""Predicted labels, as a table and as class folders. Names of files and classes may hold anything."""

import csv
import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

import numpy as np

from uda_lightning.files import atomic

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NOT_IN_FILE_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f]')
WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
LONGEST_NAME_BYTES = 200


@dataclass(frozen=True)
class Predictions:
    """For each readable image, its path, the index of its class, and that class's probability."""

    classes: Sequence[str]
    paths: Sequence[str]
    indices: np.ndarray
    confidences: np.ndarray
    warnings: list[str] = field(default_factory=list)

    @property
    def labels(self) -> list[str]:
        return [self.classes[index] for index in self.indices]

    def write_csv(self, path: Path) -> None:
        # Excel reads UTF-8 only after a byte-order mark, which other programs trip over, so plain ASCII gets none.
        encoding = "utf-8" if all(map(str.isascii, (*self.classes, *self.paths))) else "utf-8-sig"
        with (
            atomic(path) as partial,
            partial.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
        ):
            self.write_rows(file)

    def write_rows(self, file: TextIO) -> None:
        writer, confidences = csv.writer(file), map("{:.4f}".format, self.confidences.tolist())
        writer.writerow(("path", "label", "confidence"))
        writer.writerows(zip(map(as_text, self.paths), map(as_text, self.labels), confidences, strict=True))

    def copy_into_class_folders(self, root: Path, out: Path) -> None:
        """Copy each image, found under `root`, to `out`/its class. Namesakes are numbered."""
        folders = _Names()
        homes = [(out / folders.unused(name), _Names()) for name in self.classes]
        for path, index in zip(self.paths, self.indices, strict=True):
            original, (folder, files) = root / path, homes[index]
            folder.mkdir(parents=True, exist_ok=True)
            copy = folder / files.unused(original.stem, original.suffix)
            with original.open("rb") as source, copy.open("xb") as destination:
                shutil.copyfileobj(source, destination)


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.startswith(FORMULA_STARTS) else cell


class _Names:
    """Hands out names for one folder, valid and distinct even where case and Unicode form are ignored."""

    def __init__(self) -> None:
        self.uses: Counter[str] = Counter()

    def unused(self, stem: str, suffix: str = "") -> str:
        stem = NOT_IN_FILE_NAMES.sub("_", stem).encode(errors="ignore")[:LONGEST_NAME_BYTES].decode(errors="ignore")
        stem = re.sub(r"^\.|[. ]$", "_", stem)
        stem = f"_{stem}" if not stem or WINDOWS_DEVICES.fullmatch(stem) else stem
        name = wanted = stem + suffix
        while _folded(name) in self.uses:
            self.uses[_folded(wanted)] += 1
            name = f"{stem}-{self.uses[_folded(wanted)]}{suffix}"
        self.uses[_folded(name)] = 1
        return name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
