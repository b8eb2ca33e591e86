"""Finding image files and their labels, in folders and through tables. Nothing here opens an image."""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from uda_lightning.data.class_names import loose, nfc
from uda_lightning.data.label_table import Row, is_image, read_rows
from uda_lightning.errors import UdaError

SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
SPLIT_FOLDERS = {"train", "training", "val", "valid", "validation", "test", "testing"}
CAMERA_NAME = re.compile(r"(img|image|dsc\w?|pxl|photo|frame|scan|pic|picture|screenshot)[\W_]*[0-9]", re.IGNORECASE)
CLASS_LAYOUT = "Expected one subfolder of images per class (cat/1.jpg, dog/2.jpg), or a CSV of paths and labels."


@dataclass(frozen=True)
class Listing:
    root: Path
    names: list[str]  # with forward slashes; relative to `root`, unless a table points outside it
    labels: list[str] = field(default_factory=list)  # one for each name, or none at all
    warnings: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def paths(self) -> list[str]:
        root = str(self.root)
        return [os.path.join(root, name) for name in self.names]  # noqa: PTH118 - pathlib is slow on 100,000 files

    @property
    def folder_of_number(self) -> dict[str, str]:
        """Where the labels are numbers that stand one to one for the images' folders, those folders' names."""
        if not all(label.isdecimal() for label in set(self.labels)):
            return {}
        folders = (posixpath.basename(posixpath.dirname(name)) for name in self.names)
        pairs = set(zip(self.labels, folders, strict=False))
        return dict(pairs) if len(pairs) == len(dict(pairs)) == len({folder for _, folder in pairs} - {""}) else {}


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in SYSTEM_FOLDERS


def find_images(folder: Path) -> list[str]:
    """Every image under `folder`, as sorted relative paths. Links are followed, except those that lead back up."""

    def walk(real: str, prefix: str, ancestors: tuple[str, ...]) -> Iterator[str]:
        ancestors = (*ancestors, real)
        with os.scandir(real) as scan:
            entries = [entry for entry in scan if not is_hidden(entry.name)]
        for entry in entries:
            if entry.is_dir():
                inner = os.path.realpath(entry.path)
                if not any(Path(ancestor).is_relative_to(inner) for ancestor in ancestors):
                    yield from walk(inner, f"{prefix}{entry.name}/", ancestors)
            elif is_image(entry.name) and (entry.is_file() or entry.is_symlink()):
                yield prefix + entry.name

    try:
        return sorted(walk(os.path.realpath(folder), "", ()), key=lambda name: (nfc(name), name))
    except OSError as error:
        raise UdaError(f"Cannot list the folder {error.filename}: {error.strerror}.") from error


def list_images(path: Path) -> Listing:
    """Unlabelled images: all that a folder holds, all that a table lists, or a single one."""
    if path.is_file():
        return Listing(path.parent, [path.name]) if is_image(path.name) else list_table(path, labelled=False)
    if not path.exists():
        raise UdaError(f"There is no folder or file {path.absolute()}.")
    if names := find_images(path):
        return Listing(path, names)
    inside = sorted(entry.name for entry in path.iterdir() if not is_hidden(entry.name))
    content = f"It holds {some(inside)}" if inside else "It is empty"
    raise UdaError(f"No images in {path}. {content}; expected JPEG, PNG, TIFF, BMP, WebP or PPM files.")


def list_labelled(path: Path) -> Listing:
    """A source: class folders, a table, or a flat folder of one image per class, named after it."""
    if path.is_file() and not is_image(path.name):
        return _one_spelling_each(list_table(path))
    listing = list_images(path)
    return by_folder(listing) if any("/" in name for name in listing.names) else _by_file_name(listing)


def by_folder(listing: Listing) -> Listing:
    """Label each image by its top folder, looking through wrappers such as `images/` that hold all the classes."""
    parts = [name.split("/") for name in listing.names]
    depth = 0
    while all(len(path) > depth + 1 and path[depth] == parts[0][depth] for path in parts):
        depth += 1
    inside = [path for path in parts if len(path) > depth + 1]
    if depth and not inside:  # the shared folder is no wrapper but the only class
        depth, inside = depth - 1, parts
    if 2 * len(inside) <= len(parts):
        raise UdaError(f"Most images in {listing.root} lie outside class folders. {CLASS_LAYOUT}")
    labels = [nfc(path[depth]) for path in inside]
    if {label.lower() for label in labels} <= SPLIT_FOLDERS and any(len(path) > depth + 2 for path in inside):
        example = listing.root.joinpath(*max(inside, key=lambda path: "train" in path[depth].lower())[: depth + 1])
        raise UdaError(f"{listing.root} holds splits rather than classes. Name one of them, such as {example}.")
    stray = ["/".join(path) for path in parts if len(path) <= depth + 1]
    warnings = [f"Skipped {len(stray)} images outside the class folders of {listing.root}: {some(stray)}."]
    return Listing(listing.root, ["/".join(path) for path in inside], labels, warnings if stray else [])


def _by_file_name(listing: Listing) -> Listing:
    stems = [nfc(Path(name).stem) for name in listing.names]
    serial = 2 * len({re.sub(r"[0-9]+", "", stem) for stem in stems}) <= len(stems)
    table = next((file for file in sorted(listing.root.glob("*.csv")) if not is_hidden(file.name)), None)
    if (serial and (len(stems) > 100 or table)) or 2 * sum(bool(CAMERA_NAME.match(s)) for s in stems) > len(stems):
        remedy = f"If {table.name} holds them, give that file." if table else CLASS_LAYOUT
        raise UdaError(f"The images in {listing.root} have no labels. {remedy}")
    warning = f"{listing.root} has no class folders, so each file is a class of its own: {some(stems)}."
    return replace(listing, labels=stems, warnings=[warning] if serial else [])


def _one_spelling_each(listing: Listing) -> Listing:
    """Typed labels vary (Cat, cat). Each class takes its commonest spelling."""
    spellings = [label for label, _ in Counter(listing.labels).most_common()]
    usual = {loose(label): label for label in reversed(spellings)}
    changes = {label: usual[loose(label)] for label in spellings if usual[loose(label)] != label}
    if not changes:
        return listing
    warning = f"Labels that differ only in spelling were joined: {some([f'{a} -> {b}' for a, b in changes.items()])}."
    labels = [changes.get(label, label) for label in listing.labels]
    return replace(listing, labels=labels, warnings=[*listing.warnings, warning])


def list_table(table: Path, labelled: bool = True) -> Listing:
    """The files that a table lists, sorted. Rows without a file, or without a label, are skipped with a warning."""
    rows, warnings = read_rows(table, labelled), []
    if labelled and (bare := [row.path for row in rows if not row.label]):
        rows = [row for row in rows if row.label]
        warnings.append(f"Skipped {len(bare)} rows of {table} that have no label: {some(bare)}.")
    files = locate(rows, table)
    missing = [f"{row.path} (line {row.line})" for row, file in zip(rows, files, strict=True) if file is None]
    if not rows or 2 * len(missing) > len(rows):
        problem = f"lists {len(missing)} of {len(rows)} files that do not exist: {some(missing)}"
        raise UdaError(f"{table} {problem if rows else 'has no labels'}. Paths count from the table's own folder.")
    if missing:
        warnings.append(f"Skipped {len(missing)} rows of {table} whose file does not exist: {some(missing)}.")
    root = Path(os.path.abspath(table)).parent  # noqa: PTH100 - resolves '..' as `locate` does
    prefix = root.as_posix().rstrip("/") + "/"
    labels = one_label_each([file and file.removeprefix(prefix) for file in files], rows, table)
    names = sorted(labels, key=nfc)
    return Listing(root, names, [labels[name] for name in names] if labelled else [], warnings)


def one_label_each(names: Sequence[str | None], rows: Sequence[Row], table: Path) -> dict[str, str]:
    """The label of each row's image. An image with two different labels is an error."""
    labels: dict[str, str] = {}
    for name, row in zip(names, rows, strict=True):
        label = nfc(row.label)
        if name and labels.setdefault(name, label) != label and loose(labels[name]) != loose(label):
            raise UdaError(
                f"{table}, line {row.line}: {name} is labelled '{label}' here and '{labels[name]}' above. Keep one."
            )
    return labels


def locate(rows: Sequence[Row], table: Path) -> list[str | None]:
    """The absolute path of each row's file, even where the table was written on another machine."""
    home = Path(os.path.abspath(table)).parent  # noqa: PTH100

    @cache
    def folder_for(written: str) -> str:
        parts = written.split("/")
        tails = ["/".join(parts[start:]) for start in range(1, len(parts))]
        moved = (base / tail for tail in tails if tail for base in (home, home.parent))
        candidates = (home / written, Path(written), home.parent / written, *moved)
        found = next(filter(os.path.isdir, candidates), home / written)
        return Path(os.path.abspath(found)).as_posix()  # noqa: PTH100

    guesses = [posixpath.join(folder_for(folder), name) for folder, name in (posixpath.split(r.path) for r in rows)]
    files = [file if os.path.isfile(file) else None for file in guesses]  # noqa: PTH113
    if lost := [number for number, file in enumerate(files) if file is None]:
        # Bare file names, or another letter case or Unicode form: search the table's folder.
        beside = Listing(home, find_images(home))
        for number, name in zip(lost, match_rows([rows[number] for number in lost], beside, table), strict=True):
            if name is None:
                continue
            # Where most paths are right as written, a namesake in another folder is another image.
            file = (home / name).as_posix()
            in_place = _fold(file) == _fold(guesses[number]) or (
                "/" in name and _fold(name) in _fold(rows[number].path)
            )
            if in_place or 2 * len(lost) > len(rows):
                files[number] = file
    return files


def match_rows(rows: Sequence[Row], listing: Listing, table: Path) -> list[str | None]:
    """The name in `listing` that each row means: its path may lack folders or a suffix, or have another prefix."""

    def tails(path: str) -> list[str]:
        return [path, *(path[slash.end() :] for slash in re.finditer("/", path))]

    whole, partial = defaultdict(list), defaultdict(list)
    for name in listing.names:
        for form in (_fold(name), posixpath.splitext(_fold(name))[0]):
            whole[form].append(name)
            for tail in tails(form)[1:]:
                partial[tail].append(name)

    root = _fold(listing.root.resolve().name)
    matches: list[tuple[str | None, str | None]] = []  # the name, and the folder that the row puts before it
    for row in rows:
        path = _fold(row.path)
        tail = path if path in partial else next((tail for tail in tails(path) if tail in whole), path)
        names = whole.get(tail) or partial.get(tail, [])
        if len(names) > 1 and len(names := [n for n in names if f"/{row.path}".endswith(f"/{n}")] or names) > 1:
            raise UdaError(f"{table}, line {row.line}: {row.path} could be {some(names)}. Write more of its path.")
        matches.append((names[0] if names else None, posixpath.basename(path[: -len(tail) - 1]) or None))
    # Where some rows name the listing's own folder, rows that name another folder mean other files.
    anchored = any(folder == root for _, folder in matches)
    return [name if folder in (root, None) or not anchored else None for name, folder in matches]


def _fold(path: str) -> str:
    return nfc(posixpath.normpath(path)).casefold()


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
