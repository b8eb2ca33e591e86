"""The most and the least certain target images of each class."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from uda_lightning.data.splits import UNLABELLED, Split
from uda_lightning.files import atomic

SIDE = 64
# Images at each end of a class: fewer as the classes get many, which keeps the page small and quick to make.
MOST_PER_END, THUMBNAILS = 6, 2000
CLASSES_ON_SHEET = 50


class Example(NamedTuple):
    image: Image.Image
    name: str
    confidence: float
    truth: int | None  # the true class, where it is known and is another

    @property
    def address(self) -> str:
        file = BytesIO()
        self.image.save(file, "JPEG", quality=88, optimize=True)
        return data_address(file.getvalue(), "jpeg")


class Ends(NamedTuple):
    surest: list[Example]
    least_sure: list[Example]


def data_address(content: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{b64encode(content).decode()}"


def ends_of_classes(images: Split, predicted: np.ndarray, confidences: np.ndarray, classes: int) -> list[Ends]:
    count = int(np.clip(THUMBNAILS // (2 * classes), 1, MOST_PER_END))

    def example(row: int) -> Example:
        image = Image.fromarray(images.take(np.array([row]))[0].squeeze())
        image.thumbnail((SIDE, SIDE), Image.Resampling.BILINEAR)
        truth = None if images.labels[row] in (UNLABELLED, predicted[row]) else int(images.labels[row])
        return Example(image, images.names[row], float(confidences[row]), truth)

    order = np.lexsort((-confidences, predicted))
    members = np.split(order, np.bincount(predicted, minlength=classes).cumsum()[:-1])
    halves = (np.array_split(rows, 2) for rows in members)
    return [Ends(list(map(example, top[:count])), list(map(example, bottom[-count:]))) for top, bottom in halves]


def save_sheet(classes: list[Ends], path: Path) -> None:
    """One row for each of the first classes: its surest images on the left, its least sure on the right."""
    rows, pitch = classes[:CLASSES_ON_SHEET], SIDE + 2
    sheet = Image.new("RGB", ((2 * MOST_PER_END + 1) * pitch, len(rows) * pitch), "white")
    for row, ends in enumerate(rows):
        for column, example in (*enumerate(ends.surest), *enumerate(ends.least_sure, MOST_PER_END + 1)):
            sheet.paste(example.image.resize((SIDE, SIDE), Image.Resampling.NEAREST), (column * pitch, row * pitch))
    with atomic(path) as partial:
        sheet.save(partial, compress_level=3)
