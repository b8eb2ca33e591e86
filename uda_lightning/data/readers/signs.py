"""Traffic signs: rendered signs or one drawing per class, adapted to the photos of GTSRB."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from uda_lightning.data.arrays import Labelled, pair, reading
from uda_lightning.data.download import Remote, extract, unpack
from uda_lightning.data.images import DECODER_VERSION, decode_files, to_array
from uda_lightning.data.splits import Domains, Shape, Split
from uda_lightning.data.store import cached, stamps
from uda_lightning.errors import UdaError, unknown
from uda_lightning.files import data_root, fingerprint

CLASSES = [
    *(f"speed limit {limit}" for limit in (20, 30, 50, 60, 70, 80)),
    "end of speed limit 80",
    "speed limit 100",
    "speed limit 120",
    "no overtaking",
    "no overtaking by trucks",
    "priority at next junction",
    "priority road",
    "give way",
    "stop",
    "no vehicles",
    "no trucks",
    "no entry",
    "danger",
    "bend to the left",
    "bend to the right",
    "double bend",
    "uneven road",
    "slippery road",
    "road narrows on the right",
    "road works",
    "traffic lights",
    "pedestrians",
    "children",
    "cyclists",
    "snow or ice",
    "wild animals",
    "end of all restrictions",
    "turn right",
    "turn left",
    "ahead only",
    "ahead or right",
    "ahead or left",
    "keep right",
    "keep left",
    "roundabout",
    "end of no overtaking",
    "end of no overtaking by trucks",
]

# Addresses and checksums are torchvision's.
MIRRORS = ("https://sid.erda.dk/public/archives/daaeac0d7ce1152aea9b61d9f1e19370/",)
TRAINING = Remote("GTSRB-Training_fixed.zip", MIRRORS, "513f3c79a4c5141765e10e952eaa2478")
TEST_IMAGES = Remote("GTSRB_Final_Test_Images.zip", MIRRORS, "c7e4e6327067d32654124b0fe9e82185")
TEST_LABELS = Remote("GTSRB_Final_Test_GT.zip", MIRRORS, "fe31e9c9270bbcd7b84b7f21a9d9d9e5")
FINAL_TRAINING = "GTSRB_Final_Training_Images.zip"
CHUNK_IMAGES = 256


def read_signs(shape: Shape, source: str) -> Domains:
    if source not in SIGN_SOURCES:
        raise unknown("source of signs", source, SIGN_SOURCES)
    domains = pair(SIGN_SOURCES[source](shape), gtsrb(shape))
    if _training_folder().name != "Training":
        return domains
    warning = (
        f"GTSRB's smaller Training release ({len(domains.target):,} images) is in use. For the 39,209 images of "
        f"published results, save {MIRRORS[0]}{FINAL_TRAINING} in {data_root() / 'gtsrb'}."
    )
    return replace(domains, warnings=[warning])


def gtsrb(shape: Shape) -> Labelled:
    root, training = data_root() / "gtsrb", _training_folder()
    classes = [training / f"{label:05d}" for label in range(len(CLASSES))]
    test = unpack(TEST_IMAGES, root, "GTSRB/Final_Test") / "Images"
    return Labelled(
        CLASSES,
        _cropped({folder / f"GT-{folder.name}.csv": folder for folder in classes}, shape),
        _cropped({unpack(TEST_LABELS, root, "GT-final_test.csv"): test}, shape),
    )


def synsigns(shape: Shape) -> Labelled:
    """The release has no test split, so a fixed 2% is held out."""
    root = data_root() / "synsigns"
    folder, archive = root / "synthetic_data", root / "synthetic_data.zip"
    if archive.exists() and not folder.exists():
        extract(archive, folder.name)
    listing = folder / "train_labelling.txt"
    if not listing.exists():
        raise UdaError(
            f"There is no {listing}, and SynSigns cannot be downloaded automatically. "
            f"Get it from http://graphics.cs.msu.ru/en/node/1337/ and save it as {archive}"
        )
    with reading(listing):
        rows = [line.split() for line in listing.read_text().splitlines() if line.strip()]
        labels = _checked([int(row[1]) for row in rows])
    whole = _decoded([f"synsigns/synthetic_data/{row[0]}" for row in rows], labels, shape)
    held_out = whole.sample(len(whole) // 50)
    return Labelled(CLASSES, whole.subset(~np.isin(whole.rows, held_out.rows)), held_out)


def pictograms(shape: Shape) -> Labelled:
    """One drawing per class, as RGBA at twice `shape`, for batch augmentation to pose and put on backgrounds."""
    root, names = data_root() / "sign_pictograms", []
    for label in range(len(CLASSES)):
        found = [*root.glob(f"{label}.png"), *sorted(root.glob(f"{label:05d}/[!.]*.png"))]
        if not found:
            raise UdaError(
                f"There is no drawing of class {label} ({CLASSES[label]}) in {root}. Copy 0.png to 42.png there "
                "from the Meta folder of GTSRB's Kaggle edition; they cannot be downloaded automatically."
            )
        names.append(found[0].relative_to(root.parent).as_posix())
    drawings = _decoded(names, np.arange(len(CLASSES)), Shape(2 * shape.height, 2 * shape.width, 4))
    return Labelled(CLASSES, drawings, replace(drawings))  # nothing can be held out: the drawings score the source


SIGN_SOURCES = {"synsigns": synsigns, "pictograms": pictograms}


def _training_folder() -> Path:
    """The full Final_Training release if the user has it, and otherwise the one that torchvision downloads."""
    root, final = data_root() / "gtsrb", "GTSRB/Final_Training"
    if (root / final).exists():
        return root / final / "Images"
    if (root / FINAL_TRAINING).exists():
        return extract(root / FINAL_TRAINING, final) / "Images"
    return unpack(TRAINING, root, "GTSRB/Training")


def _cropped(tables: dict[Path, Path], shape: Shape) -> Split:
    """The images that GTSRB's tables list, each table's in its own folder, cropped to the sign."""
    root = data_root()
    files, names, boxes, labels = [], [], [], []
    for table, folder in tables.items():
        prefix = folder.relative_to(root).as_posix()
        with reading(table), table.open(newline="") as lines:
            rows = list(csv.DictReader(lines, delimiter=";", skipinitialspace=True))
            labels.append(_checked([int(row["ClassId"]) for row in rows]))
            for row in rows:
                names.append(f"{prefix}/{row['Filename']}")
                files.append(f"{root}/{names[-1]}")
                boxes.append((int(row["Roi.X1"]), int(row["Roi.Y1"]), int(row["Roi.X2"]) + 1, int(row["Roi.Y2"]) + 1))

    def crop(row: int) -> np.ndarray:
        with reading(files[row]), Image.open(files[row], formats=["PPM"]) as image:
            return to_array(image.crop(boxes[row]), shape)

    def chunks() -> Iterator[np.ndarray]:
        for start in range(0, len(files), CHUNK_IMAGES):
            yield np.stack([crop(row) for row in range(len(files))[start : start + CHUNK_IMAGES]])

    key = fingerprint("gtsrb", DECODER_VERSION, shape, stamps([*tables, *files]))
    return Split.of(cached(key, chunks), names, np.concatenate(labels))


def _decoded(names: list[str], labels: np.ndarray, shape: Shape) -> Split:
    root = data_root()
    decoded = decode_files([f"{root}/{name}" for name in names], shape)
    for path, reason in decoded.skipped.items():
        raise UdaError(f"Cannot read {path} ({reason}). Replace it with a fresh copy.")
    return Split.of(decoded.store, names, labels)


def _checked(labels: list[int]) -> np.ndarray:
    if not labels or not 0 <= min(labels) <= max(labels) < len(CLASSES):
        raise ValueError(f"expected rows with classes from 0 to {len(CLASSES) - 1}")
    return np.array(labels)
