"""Rows of (path, label) from a list file, or from a CSV as spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from uda_lightning.errors import UdaError

# The last three cannot be decoded. They are listed so that they are reported rather than overlooked.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".ppm", ".pgm", ".pbm", ".pnm"),
    *(".gif", ".heic", ".heif", ".avif"),
)
# Headings in lower case without punctuation, the most telling first.
PATH_HEADINGS = ("path", "filepath", "imagepath", "filename", "file", "image", "imagename", "imageid", "img", "id")
LABEL_HEADINGS = ("label", "labels", "labelname", "class", "classname", "category", "classid", "labelid", "target")
LIST_LINE = re.compile(rf"""["']?(.+(?:{"|".join(map(re.escape, IMAGE_SUFFIXES))}))["']?(?:\s+(.*))?""", re.IGNORECASE)
FORMULA_GUARD = re.compile(r"^'(?=[=+\-@])")  # keeps a cell of predictions.csv text in a spreadsheet

Line = tuple[int, list[str]]


class Row(NamedTuple):
    line: int
    path: str  # with forward slashes
    label: str  # empty if the row has none


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def read_rows(table: Path, labelled: bool = True) -> list[Row]:
    """The rows under any title and header. Unless `labelled`, only the paths are looked at."""
    lines = _read_lines(table)
    first = next((number for number, (_, cells) in enumerate(lines) if any(map(is_image, cells))), None)
    if first is None:  # file names without their suffix need a header
        first = next((number + 1 for number, (_, cells) in enumerate(lines) if _is_full_header(cells)), len(lines))
    above, body = lines[:first], lines[first:]
    if not body:
        raise UdaError(f"{table} lists no images. Each row should hold an image's path and its label: cats/1.jpg,cat")
    header = next((cells for _, cells in reversed(above) if _is_full_header(cells)), None)
    header = header or next((cells for _, cells in reversed(above) if sum(map(bool, cells)) > 1), [])
    body = [(line, cells) for line, cells in body if cells != header]

    votes = Counter(column for _, cells in body for column, cell in enumerate(cells) if is_image(cell))
    named = _columns_named(header, PATH_HEADINGS)
    path_column = max([*named, *votes], key=votes.__getitem__)
    complete = [cells for _, cells in body if is_image(_cell(cells, path_column)) or not votes]
    label_column = _label_column(table, header, complete, path_column) if labelled else None

    rows = []
    for line, cells in body:
        path, label = _cell(cells, path_column), _cell(cells, label_column)
        if any("\n" in cell for cell in (path, label)):
            raise UdaError(f"{table}, line {line}: a path or label runs over several lines. Is a quote left open?")
        if labelled and header and any(cells[len(header) :]):
            raise UdaError(f"{table}, line {line}: more cells than the header has. Quote text that holds a separator.")
        if is_image(path) or (path and (label or not votes)):
            rows.append(Row(line, path.replace("\\", "/"), label))
    return rows


def _read_lines(table: Path) -> list[Line]:
    """Split the file in whichever way sets the most image names apart."""
    try:
        text = table.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise UdaError(f"{table} is not UTF-8 text. In a spreadsheet, save it as 'CSV UTF-8'.") from None
    except OSError as error:
        raise UdaError(f"Cannot read {table}: {error.strerror}.") from error

    def split(separator: str) -> list[Line]:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            return [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise UdaError(f"{table}, line {reader.line_num}: {error}. Is a quote left open?") from error

    def merit(lines: list[Line]) -> tuple[int, bool]:
        found = sum(any(map(is_image, cells)) for _, cells in lines if len(cells) > 1)
        return found, any(_is_full_header(cells) for _, cells in lines[:20])

    stripped = list(enumerate(map(str.strip, text.split("\n")), 1))
    listed = [(n, list(match.groups(""))) for n, line in stripped if (match := LIST_LINE.fullmatch(line))]
    best = max((split(separator) for separator in ",;\t|" if separator in text), key=merit, default=[])
    found, has_header = merit(best)
    # `cat,1.jpg` also reads as a list's bare path, and one path with a comma does not make a list a CSV.
    is_csv = (has_header or 2 * found > len(listed)) and found >= sum(bool(label) for _, (_, label) in listed)
    lines = best if is_csv else listed or [(number, line.split()) for number, line in stripped]
    return [(number, cells) for number, cells in lines if any(cells)]


def _label_column(table: Path, header: list[str], rows: list[list[str]], path_column: int) -> int:
    if named := [column for column in _columns_named(header, LABEL_HEADINGS) if column != path_column]:
        if sum(_heading(cell) == _heading(header[named[0]]) for cell in header) > 1:
            raise UdaError(f"{table} has more than one column headed '{header[named[0]]}'. Rename all but one.")
        return named[0]
    others = {column for cells in rows for column, cell in enumerate(cells) if cell} - {path_column}
    if len(others) == 1:
        return others.pop()
    if not others:
        raise UdaError(f"{table} has paths but no labels. Each row should hold both: cats/1.jpg,cat")
    columns = f"has the columns {', '.join(filter(None, header))}" if header else f"has {len(others) + 1} columns"
    raise UdaError(f"{table} {columns}, and it is unclear which holds the labels. Head that column 'label'.")


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _columns_named(header: list[str], names: tuple[str, ...]) -> list[int]:
    headings = [_heading(cell) for cell in header]
    return [headings.index(name) for name in names if name in headings]


def _is_full_header(cells: list[str]) -> bool:
    return bool(_columns_named(cells, PATH_HEADINGS) and _columns_named(cells, LABEL_HEADINGS))


def _cell(cells: list[str], column: int | None) -> str:
    return FORMULA_GUARD.sub("", cells[column]) if column is not None and column < len(cells) else ""
