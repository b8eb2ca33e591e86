"""Masks: read through a legend, cached at the frame's size for training, and scored at their own."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from uda_lightning.data.images import FORMATS
from uda_lightning.data.listing import some
from uda_lightning.data.splits import IGNORED, Masks
from uda_lightning.data.store import cached, stamps
from uda_lightning.errors import UdaError
from uda_lightning.files import fingerprint

THREADS = min(os.cpu_count() or 1, 16)


class RawMask(NamedTuple):
    """A mask file as saved: `ids[places]` is each pixel's id, or `colours[places]` its 0xRRGGBB."""

    places: np.ndarray
    used: np.ndarray  # the places that occur
    ids: np.ndarray | None  # None for a file of colours
    colours: np.ndarray | None  # None for a file of 16-bit or 32-bit ids
    coloured: bool  # saved with a palette or in colour, rather than in grey


def read_raw(path: str, red_ids: bool = False) -> RawMask:
    """`red_ids` is for 16-bit colour files that hold an id below 256 in their first channel."""
    try:
        with Image.open(path, formats=FORMATS) as image:
            if image.format in ("JPEG", "MPO"):
                raise UdaError(f"The mask {path} is a JPEG, which blurs one class into the next. Export masks as PNG.")
            if red_ids:  # Pillow keeps the high bytes, or the low ones if it reads them in the other order
                image.tile = [tile._replace(args=str(tile.args).replace(";16B", ";16L")) for tile in image.tile]
            ImageOps.exif_transpose(image, in_place=True)
            return _take_apart(image.getchannel(0) if red_ids else image, path)
    except (UdaError, MemoryError):
        raise
    except Exception as error:  # on damaged files, Pillow's decoders raise many types
        reason = "not an image" if isinstance(error, UnidentifiedImageError) else error
        raise UdaError(f"Cannot read the mask {path} ({reason}). Replace it, or remove it and its image.") from error


def _take_apart(image: Image.Image, path: str) -> RawMask:
    if image.mode in ("1", "L", "P"):
        image = image.convert("L") if image.mode == "1" else image
        strip = Image.frombytes(image.mode, (256, 1), bytes(range(256)))
        if image.mode == "P":
            strip.putpalette(image.getpalette() or [])
        used = np.flatnonzero(image.histogram())
        return RawMask(np.asarray(image), used, np.arange(256), _packed(strip)[0], image.mode == "P")
    deep = image.mode.startswith(("I", "F"))
    pixels = np.asarray(image) if deep else _packed(image)
    values = np.unique(pixels)
    if (values % 1).any():
        raise UdaError(f"The mask {path} holds fractions. Save one whole number, or one colour, for each class.")
    places, used, values = np.searchsorted(values, pixels), np.arange(len(values)), values.astype(np.int64)
    if deep:
        return RawMask(places, used, values, None, False)
    grey = (values == (values & 255) * 0x010101).all()  # editors save ids as RGB
    return RawMask(places, used, values & 255 if grey else None, values, True)


def _packed(image: Image.Image) -> np.ndarray:
    """0xRRGGBB of each pixel. What is fully transparent is black, whatever colour the editor left there."""
    rgba = np.asarray(image.convert("RGBA")).view(">u4")[..., 0]
    return np.where(rgba & 255, rgba >> 8, 0).astype(np.int32)


def hex_colour(colour: int) -> str:
    return f"#{colour:06x}"


@dataclass(frozen=True)
class Legend:
    """The class number, or IGNORED, of each id and colour that a mask may hold."""

    ids: Mapping[int, int] = field(default_factory=dict)
    colours: Mapping[int, int] = field(default_factory=dict)
    others_ignored: bool = False  # otherwise a value that is not listed is an error
    red_ids: bool = False

    def read(self, path: str) -> np.ndarray:
        """The uint8 class of each pixel."""
        raw = read_raw(path, self.red_ids)
        # Colours come first: optimisers reorder a palette, and keep its colours.
        readings: list[tuple[np.ndarray | None, Mapping[int, int], Callable[[int], str]]] = [
            (raw.colours, self.colours, hex_colour),
            (raw.ids, self.ids, str),
        ]
        strangers: list[list[str]] = []
        for values, classes, show in readings if raw.coloured else readings[::-1]:
            if values is None or not classes:
                continue
            used = values[raw.used].tolist()
            strangers.append([show(value) for value in used if value not in classes])
            if not strangers[-1] or self.others_ignored:
                table = np.full(len(values), IGNORED, np.uint8)
                table[raw.used] = [classes.get(value, IGNORED) for value in used]
                return table[raw.places]
        if not strangers:
            held, known = ("colours", "ids") if raw.ids is None else ("ids", "colours")
            raise UdaError(f"The mask {path} holds {held}, but the classes are known by their {known}. Save all alike.")
        shown = some(min(strangers, key=len))
        raise UdaError(
            f"The mask {path} holds {shown}, which no class has. Add each to data.classes or data.ignore; "
            "or, if edges were smoothed, export the masks again without antialiasing."
        )


class MaskFiles(Masks):
    """An image with no file has a mask of ignored pixels. Only the `top` share of each file's rows is used."""

    def __init__(self, paths: Sequence[str | None], legend: Legend, size: tuple[int, int], top: float = 1.0) -> None:
        self.paths, self.legend, self.size, self.top = list(paths), legend, size, top
        files = stamps(path for path in paths if path)
        key = fingerprint("masks", files, [path is None for path in paths], legend, size, top)
        super().__init__(cached(key, self._fitted))

    def originals(self, rows: np.ndarray) -> list[np.ndarray]:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(self._read, rows))

    def _read(self, row: int) -> np.ndarray:
        if (path := self.paths[row]) is None:
            return np.full(self.size, IGNORED, np.uint8)
        mask = self.legend.read(path)
        return mask[: round(len(mask) * self.top)]

    def _fitted(self) -> Iterator[np.ndarray]:
        def fit(row: int) -> np.ndarray:
            return np.asarray(Image.fromarray(self._read(row)).resize(self.size[::-1], Image.Resampling.NEAREST))

        with ThreadPoolExecutor(THREADS) as pool:
            for start in range(0, len(self.paths), 64):
                yield np.stack(list(pool.map(fit, range(len(self.paths))[start : start + 64])))
