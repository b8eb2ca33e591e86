"""Which classes a user's masks hold: as the user lists them, or else as found in the source's masks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from uda_lightning.data.class_names import loose
from uda_lightning.data.masks import THREADS, Legend, hex_colour, read_raw
from uda_lightning.data.splits import IGNORED, MaskStyle
from uda_lightning.data.store import cached, stamps
from uda_lightning.errors import UdaError
from uda_lightning.files import fingerprint

Value = int | str  # an id, or a colour as "#rrggbb"
Classes = dict[str, list[Value]]

# More values than this, in masks that came with no list of classes, are nearly always smoothed edges.
MOST_FOUND_CLASSES = 32
IGNORED_NAMES = ("void", "ignore", "ignored")
HEX = re.compile(r"#[0-9a-fA-F]{6}")


def listed_classes(classes: Any) -> Classes:
    """From names in the order of their ids, or from a mapping of names to ids or colours."""
    if isinstance(classes, Mapping):
        return {str(name): _values(given, f"data.classes.{name}") for name, given in classes.items()}
    if isinstance(classes, str) or not isinstance(classes, Sequence):
        raise UdaError(
            "data.classes is a list such as [road,car], or {road:7,car:26}. For a file, use data.class_table."
        )
    return _grouped((str(name), [number]) for number, name in enumerate(classes))


def table_classes(table: Path) -> Classes:
    """Each row has a name and an id, a colour (r g b or #rrggbb) or both. Names alone are numbered from 0."""
    try:
        lines = table.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise UdaError(f"Cannot read data.class_table={table} ({error}). Give a UTF-8 text or CSV file.") from error
    rows = [row for number, line in enumerate(lines, 1) if (row := _row(line, f"{table}, line {number}"))]
    first = next((number for number, (_, values) in enumerate(rows) if values), None)  # below any title and header
    if first is None:
        return listed_classes([name for name, _ in rows])
    if bare := [name for name, values in rows[first:] if not values]:
        raise UdaError(f"{table} gives no id or colour for '{bare[0]}'. Give one for every class, or for none.")
    return _grouped(rows[first:])


def _row(line: str, where: str) -> tuple[str, list[Value]] | None:
    cells = [cell.strip(" \"'()[]") for cell in re.split(r"[,;:\t]", line)]
    if len(cells) == 1:
        cells = cells[0].split()
    cells = [part for cell in cells for part in (cell.split() if re.fullmatch(r"[\d ]+", cell) else [cell]) if part]
    if not cells or (cells[0].startswith("#") and not HEX.fullmatch(cells[0])):
        return None
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    colours: list[Value] = [cell.lower() for cell in cells if HEX.fullmatch(cell)]
    name = " ".join(cell for cell in cells if not (cell.isdecimal() or HEX.fullmatch(cell)))
    if len(numbers) in (3, 4) and max(numbers[-3:]) < 256:
        numbers, colours = numbers[:-3], ["#" + bytes(numbers[-3:]).hex()]
    if len(numbers) == 2 and not name:  # a class named by a number
        name = str(numbers.pop())
    if len(numbers) > 1:
        raise UdaError(f"{where}: expected a class's name with its id, its colour, or both, as in: 7,road,128,64,128")
    return name or str([*colours[1:], *numbers, *colours][0]), [*numbers, *colours[:1]]


def _grouped(rows: Any) -> Classes:
    """Rows with the same name are one class."""
    classes: Classes = {}
    for name, values in rows:
        classes.setdefault(name, []).extend(values)
    return classes


def _values(given: Any, key: str) -> list[Value]:
    values = list(given) if isinstance(given, list | tuple) else [given]
    if not values or not all(type(value) is int or HEX.fullmatch(str(value)) for value in values):
        raise UdaError(f"{key} is {given}. Give an id, a colour such as '#804080', or a list of several.")
    return [value if isinstance(value, int) else value.lower() for value in values]


def found_classes(paths: Sequence[str]) -> Classes:
    """One class for each id in the masks, or for each colour where ids are missing or differ from file to file."""

    def held(path: str) -> np.ndarray:
        raw = read_raw(path)
        ids = np.full(len(raw.used), -1) if raw.ids is None else raw.ids[raw.used]
        colours = raw.colours[raw.used] if raw.coloured and raw.colours is not None else np.full(len(ids), -1)
        return np.stack([ids, colours, np.full(len(ids), raw.ids is None)], 1)[:1000].astype(np.int64)

    def scan() -> Iterator[np.ndarray]:
        with ThreadPoolExecutor(THREADS) as pool:
            yield np.unique(np.concatenate(list(pool.map(held, paths))), axis=0)

    found = cached(fingerprint("mask values", stamps(paths)), scan).read()
    ids, (painted_ids, colours, no_id) = found[:, 0], found[found[:, 1] >= 0].T
    shared_ids, shared_colours = (len(set(column)) < len(column) for column in (painted_ids, colours))
    if no_id.any() or (shared_ids and shared_colours):
        classes: Classes = {name: [name] for name in map(hex_colour, np.unique(colours).tolist())}
    else:
        classes = {str(own): [own] for own in np.unique(ids).tolist()}
        if not (shared_ids or shared_colours or (colours == painted_ids * 0x010101).all()):  # one true palette
            for own, colour in zip(painted_ids.tolist(), colours.tolist(), strict=True):
                classes[str(own)].append(hex_colour(colour))
    if len(classes) > MOST_FOUND_CLASSES:
        raise UdaError(
            f"The source's masks hold {len(classes)} different values. If their edges were smoothed, or they are "
            "not masks, export them again. If these really are classes, name them in data.classes or data.class_table."
        )
    return classes


def legend_of(classes: Classes, ignore: Any, listed: bool) -> tuple[Classes, Legend]:
    """The classes that are not ignored, and the legend. `ignore` lists ids, colours or names.

    By default it is a class called void or ignore, and 255 unless that was listed or is the second of two classes.
    """
    if ignore is None:
        taken = any(IGNORED in values for values in classes.values()) and (listed or len(classes) == 2)
        ignore = [*(name for name in classes if loose(name) in IGNORED_NAMES), *([] if taken else [IGNORED])]
    ignored: list[Value] = []
    for item in ignore if isinstance(ignore, list | tuple) else [ignore]:
        ignored += classes[item] if item in classes else _values(item, "An entry of data.ignore that names no class")
    # Ignoring one of a class's ids leaves it the others; ignoring its only id takes its colour too.
    for values in classes.values():
        for kind in (int, str):
            if (own := {value for value in values if isinstance(value, kind)}) and own <= set(ignored):
                ignored += values
    kept = {name: left for name, values in classes.items() if (left := [v for v in values if v not in ignored])}
    if not 2 <= len(kept) <= IGNORED:
        raise UdaError(
            f"Segmentation needs 2 to {IGNORED} classes, and there are {len(kept)} besides those ignored. "
            "The background counts as a class. Check data.classes and data.ignore."
        )
    numbers, names = dict.fromkeys(ignored, IGNORED), list(kept)
    for number, (name, values) in enumerate(kept.items()):
        for value in values:
            if numbers.setdefault(value, number) != number:
                raise UdaError(f"The classes {names[numbers[value]]} and {name} both have {value}. Give each its own.")
    ids = {value: number for value, number in numbers.items() if isinstance(value, int)}
    colours = {int(value[1:], 16): number for value, number in numbers.items() if isinstance(value, str)}
    return kept, Legend(ids, colours)


def ids_and_colours(classes: Classes) -> tuple[list[int], list[int]]:
    """How to write each class in a palette PNG: with its own id and colour, where all classes have one."""
    ids = [next((v for v in values if isinstance(v, int) and 0 <= v < 256), -1) for values in classes.values()]
    colours = [next((int(v[1:], 16) for v in values if isinstance(v, str)), -1) for values in classes.values()]
    return list(range(len(ids))) if -1 in ids else ids, distinct_colours(len(ids)) if -1 in colours else colours


def distinct_colours(count: int) -> list[int]:
    """PASCAL VOC's palette: the bits of each number are dealt out to the high bits of the three channels."""
    return [sum((number >> bit & 1) << (23 - 8 * (bit % 3) - bit // 3) for bit in range(8)) for number in range(count)]


def style_of(style: MaskStyle | None, classes: int) -> MaskStyle:
    """A reader need not give a style."""
    return style or MaskStyle(ids=list(range(classes)), colours=distinct_colours(classes), image_sizes=[])
