"""Masks for new images: palette PNGs at each input's size, made tile by tile where the image is large."""

import csv
import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise, product
from pathlib import Path, PurePosixPath

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from uda_lightning.data.images import UnreadableImage, name_skipped, read_image, to_array
from uda_lightning.data.listing import Listing
from uda_lightning.data.mask_classes import style_of
from uda_lightning.data.masks import hex_colour
from uda_lightning.data.splits import Shape
from uda_lightning.engine.setup import Facts
from uda_lightning.errors import UdaError
from uda_lightning.files import atomic
from uda_lightning.tasks.segmentation import decide, upsample

Size = tuple[int, int]
Predict = Callable[[Tensor], Tensor]  # uint8 (N, height, width, 3) frames to logits

OVERLAP = 0.25  # of a tile's side, so that each pixel is decided away from a tile's edge
TOLERANCE = 2  # an image up to this many times larger or longer than those of training is resized as they were
LARGEST_SCALE = 8


def write_masks(
    predict: Predict, frame: Size, facts: Facts, images: Listing, out: Path, scale: float | str | None = None
) -> list[str]:
    """Write a mask for each image, and `classes.csv`, into the new or empty folder `out`. Returns warnings."""
    if scale not in (None, "fit") and not (isinstance(scale, int | float) and 0 < scale <= LARGEST_SCALE):
        raise UdaError(f"scale is fit, or a number above 0 and up to {LARGEST_SCALE}; got {scale}.")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UdaError(f"{out} already exists. Masks go into a new or empty folder: give another out=.")
    style = style_of(facts.mask_style, len(facts.classes))
    ids, palette = np.array(style["ids"], np.uint8), np.zeros(256, ">u4")
    palette[ids] = style["colours"]
    skipped, tiled = {}, 0
    for path, name in zip(images.paths, _mask_names(images), strict=True):
        try:
            image = read_image(path)
        except UnreadableImage as error:
            skipped[path] = error.reason
            continue
        tile = tile_size(image.shape[:2], frame, style["image_sizes"], scale)
        tiled += tile != image.shape[:2]
        mask = Image.fromarray(ids[segment(predict, frame, image, tile)])
        mask.putpalette(palette.tobytes(), "XRGB")
        with atomic(out / name) as partial:
            mask.save(partial)
    if len(skipped) == len(images):
        raise UdaError(f"None of the images can be read: {name_skipped(skipped, 3)}.")
    _write_classes(out / "classes.csv", facts.classes, style["ids"], style["colours"])

    warnings = [f"Skipped {len(skipped)} unreadable images: {name_skipped(skipped)}."] if skipped else []
    if tiled and scale is None:
        warnings.append(
            f"{tiled} images are much larger or longer than those of training, and were read in tiles. "
            "If each shows one whole view, give scale=fit."
        )
    return warnings


def tile_size(size: Size, frame: Size, seen: list[list[int]], scale: float | str | None) -> Size:
    """How much of an image fills one frame. `seen` holds the median and largest sizes of training, if they matter."""
    if isinstance(scale, int | float):
        return max(1, round(frame[0] / scale)), max(1, round(frame[1] / scale))
    if scale == "fit":
        return size
    usual = seen[0] if seen else frame
    if seen and math.prod(size) > TOLERANCE**2 * math.prod(seen[1]):
        return usual[0], usual[1]
    short, long = sorted([size[0] / usual[0], size[1] / usual[1]])
    return size if long <= TOLERANCE * short else (max(1, round(usual[0] * short)), max(1, round(usual[1] * short)))


def segment(predict: Predict, frame: Size, image: np.ndarray, tile: Size) -> np.ndarray:
    """The class number of each pixel. Memory holds the image, its mask and one tile's scores."""
    mask = np.empty(image.shape[:2], np.uint8)
    for (top, rows), (left, columns) in product(*map(_tiles, mask.shape, tile)):
        part = image[top : top + tile[0], left : left + tile[1]]
        # Where the image is smaller than the tile, it fills only part of the frame and is mirrored into the rest.
        filled = [max(1, round(side * have / full)) for side, have, full in zip(frame, part.shape, tile, strict=False)]
        pixels = to_array(Image.fromarray(part), Shape(filled[0], filled[1], 3))
        pixels = np.pad(pixels, [(0, frame[0] - filled[0]), (0, frame[1] - filled[1]), (0, 0)], "symmetric")
        logits = predict(torch.from_numpy(pixels)[None])
        if filled != list(frame):
            logits = upsample(logits, frame)[:, :, : filled[0], : filled[1]]
        classes = decide(logits, part.shape[:2])[0].cpu().numpy()
        mask[top:, left:][rows, columns] = classes[rows, columns]
    return mask


def _tiles(length: int, tile: int) -> Iterator[tuple[int, slice]]:
    """Along one side: where each tile starts, and the part of it that lies nearer its centre than any other's."""
    spare = max(0, length - tile)
    starts = np.linspace(0, spare, 1 + math.ceil(spare / (tile * (1 - OVERLAP)))).round().astype(int).tolist()
    borders = [0, *((first + second + tile) // 2 for first, second in pairwise(starts)), length]
    for start, (low, high) in zip(starts, pairwise(borders), strict=True):
        yield start, slice(low - start, high - start)


def _mask_names(images: Listing) -> list[str]:
    """a.jpg gets a.png, or a.jpg.png where two images would share that. No name leads out of the folder."""
    paths = [PurePosixPath(*(part for part in name.split("/") if part not in ("", ".."))) for name in images.names]
    counts = Counter(str(path.with_suffix("")).casefold() for path in paths)
    stems = (path if counts[str(path.with_suffix("")).casefold()] > 1 else path.with_suffix("") for path in paths)
    return [f"{stem}.png" for stem in stems]


def _write_classes(path: Path, names: list[str], ids: list[int], colours: list[int]) -> None:
    with atomic(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        texts = [f"'{name}" if name.startswith(tuple("=+-@")) else name for name in names]  # not a formula
        rows = zip(ids, texts, map(hex_colour, colours), strict=True)
        csv.writer(file).writerows([("id", "name", "colour"), *rows])
