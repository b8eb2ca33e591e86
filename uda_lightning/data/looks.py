"""What a sample of images looks like, in numbers that help to choose a backbone and an input size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from uda_lightning.data.images import UnreadableImage, read_image, to_array
from uda_lightning.data.splits import Shape, Split
from uda_lightning.data.torch_datasets import as_picture, pixels_of
from uda_lightning.errors import UdaError

SAMPLE = 64
THUMBNAIL = Shape(96, 96, 3)


@dataclass(frozen=True)
class Looks:
    count: int  # of all the images, not just the sample
    side: int  # median of the shorter side, in pixels
    colour: float  # share of images in colour
    glyphs: float  # share of images that are one simple mark, in one ink, on a flat ground; over 0.6 for characters


def sample_looks(collections: Sequence[Any]) -> Looks:
    """Each collection is a list of paths, a Split or a Dataset. Every image is equally likely to be sampled."""
    ends = np.cumsum([len(collection) for collection in collections])
    sides, thumbnails, failure = [], [], None
    for position in np.random.default_rng(0).choice(ends[-1], min(SAMPLE, ends[-1]), replace=False):
        number = int(np.searchsorted(ends, position, "right"))
        collection = collections[number]
        try:
            side, thumbnail = _look_at(collection, int(position - ends[number] + len(collection)))
        except UnreadableImage as error:
            failure = error
        else:
            sides.append(side)
            thumbnails.append(thumbnail)
    if not sides:
        raise UdaError(f"None of {min(SAMPLE, ends[-1])} sampled images can be read. {failure}")
    colour, glyphs = (float(np.mean(list(map(test, thumbnails)))) for test in (is_colour, is_glyph))
    return Looks(int(ends[-1]), int(np.median(sides)), colour, glyphs)


def _look_at(collection: Any, row: int) -> tuple[int, np.ndarray]:
    item = collection.take(np.array([row]))[0] if isinstance(collection, Split) else collection[row]
    if isinstance(item, str):
        thumbnail = read_image(item, THUMBNAIL)
        with Image.open(item) as header:
            return min(header.size), thumbnail
    picture = as_picture(pixels_of(item))
    return min(picture.size), to_array(picture, THUMBNAIL)


def is_colour(image: np.ndarray) -> bool:
    return bool((np.ptp(image, axis=-1) > 24).mean() > 0.01)


def is_glyph(image: np.ndarray) -> bool:
    """True for a character, at any size; false for photos, shaded objects on white and detailed sketches."""
    pixels = image.astype(np.float32)
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    offset = pixels - np.median(border, axis=0)
    distance = np.linalg.norm(offset, axis=-1)
    contrast = np.percentile(distance, 99)
    if contrast < 40:
        return False
    marked, solid = distance > contrast / 4, distance > contrast / 2
    ink = offset[solid].mean(0)
    off_colour = np.linalg.norm(np.cross(offset[marked], ink / (np.linalg.norm(ink) + 1e-6)), axis=-1)
    flat_ground = marked.mean() < 0.8 and np.median(distance[~marked]) < 0.08 * contrast
    one_ink = off_colour.mean() < 0.03 * contrast
    unshaded = 0.9 < _outline(solid) / _outline(marked) < 1.1  # shading gives another outline at each threshold

    extent = max(np.ptp(axis) for axis in np.nonzero(marked)) + 1
    stroke, outline = 2 * marked.sum() / _outline(marked) / extent, _outline(marked) / extent
    filled, intricate = stroke > 0.28, stroke < 0.035 and outline > 9
    return bool(flat_ground and one_ink and unshaded and not filled and not intricate)


def _outline(mask: np.ndarray) -> int:
    return int(sum(np.diff(mask, axis=axis, prepend=False, append=False).sum() for axis in (0, 1)))
