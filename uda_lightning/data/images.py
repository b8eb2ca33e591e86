"""The one image decoder, shared by training and prediction, and its parallel and cached forms."""

import json
import os
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from uda_lightning.data.splits import Shape
from uda_lightning.data.store import Store, cached
from uda_lightning.errors import UdaError
from uda_lightning.files import atomic, cache_root, fingerprint

FilePath = str | os.PathLike[str]

FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "TIFF", "WEBP")
MAX_PIXELS = 250_000_000
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit refuses the photos of 200-megapixel phones
DECODER_VERSION = 1  # part of every cache key: raise it when a file would decode to other pixels


class UnreadableImage(UdaError):
    def __init__(self, path: FilePath, reason: str) -> None:
        super().__init__(f"Cannot read the image {path}: {reason}.")
        self.reason = reason


@dataclass(frozen=True)
class ImageBatch:
    images: np.ndarray  # uint8 (N, height, width, channels); N is 0 if no file of the batch could be read
    kept: np.ndarray  # for each image, its position among all the paths
    skipped: dict[str, str]  # path -> reason


@dataclass(frozen=True)
class Decoded:
    store: Store
    kept: np.ndarray  # for each row of the store, its position among the paths
    skipped: dict[str, str]  # path -> reason

    @property
    def warnings(self) -> list[str]:
        count = len(self.skipped)
        if not count:
            return []
        return [f"Skipped {count} unreadable of {count + len(self.kept)} images: {name_skipped(self.skipped)}."]


def name_skipped(skipped: dict[str, str], most: int = 20) -> str:
    named = "; ".join(f"{path} ({reason})" for path, reason in list(skipped.items())[:most])
    return named + (f"; and {len(skipped) - most} more" if len(skipped) > most else "")


def read_image(path: FilePath, shape: Shape | None = None) -> np.ndarray:
    """An upright uint8 (height, width, channels) array: at `shape`, or else in RGB at the file's own size."""
    too_large = f"over the limit of {MAX_PIXELS // 10**6} megapixels; scale it down"
    try:
        with Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise UnreadableImage(path, too_large)
            if shape:  # JPEG can decode straight to 1/2, 1/4 or 1/8 of its size
                image.draft(None, (max(shape.height, shape.width),) * 2)
            deep_colour = image.mode == "RGB" and any("RGB;16" in str(tile.args) for tile in image.tile[:1])
            ImageOps.exif_transpose(image, in_place=True)
            return to_array(_with_low_bytes(image, path) if deep_colour else image, shape)
    except (UnreadableImage, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise UnreadableImage(path, too_large) from None
    except UnidentifiedImageError:
        raise UnreadableImage(path, "not a JPEG, PNG, TIFF, BMP, WebP, PPM or GIF image") from None
    except Exception as error:  # on damaged files, Pillow's decoders raise many types
        raise UnreadableImage(path, getattr(error, "strerror", None) or str(error) or "damaged") from error


def to_array(image: Image.Image, shape: Shape | None = None) -> np.ndarray:
    """Pixels of any mode and depth as uint8 at `shape`. With 4 channels, a cut-out keeps its aspect ratio."""
    shape = shape or Shape(image.height, image.width, 3)
    size = (shape.width, shape.height)
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(to_uint8(np.asarray(image)))
    cut_out = False
    if image.has_transparency_data:
        image = image.convert("RGBA")
        cut_out = image.getchannel("A").getextrema() != (255, 255)
    if not cut_out and image.mode not in ("L", "RGB"):
        image = image.convert("RGB")

    if cut_out and shape.channels == 4:
        scale = min(shape.width / image.width, shape.height / image.height)
        inner = _resize(image, (max(1, round(image.width * scale)), max(1, round(image.height * scale))))
        image = Image.new("RGBA", size)
        image.paste(inner, ((shape.width - inner.width) // 2, (shape.height - inner.height) // 2))
    else:
        image = _flatten(_resize(image, size)) if cut_out else _resize(image, size)
    mode = {1: "L", 3: "RGB", 4: "RGBA"}[shape.channels]
    pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    return pixels.reshape(shape.height, shape.width, shape.channels)


def to_uint8(values: np.ndarray) -> np.ndarray:
    """Scale by the range that the values use: 0-1, or 8, 10, 12 or 16 bits, or else their own extremes."""
    if values.dtype == np.uint8:
        return values
    fractional = values.dtype.kind in "fb"
    values = values.astype(np.float32)
    finite = values[np.isfinite(values)] if fractional else values
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    if fractional and low >= 0 and high <= 1:
        low, high = 0, 1
    elif low >= 0 and high < 2**16 and not (fractional and (finite % 1).any()):
        # Cameras and scanners write 10 or 12 bits into 16-bit files, and the files do not say so.
        low, high = 0, next(2**bits - 1 for bits in (8, 10, 12, 16) if high < 2**bits)
    values = np.nan_to_num(values, copy=False, nan=low, neginf=low, posinf=high)
    return np.rint((values - low) * (255 / ((high - low) or 1))).astype(np.uint8)


def _with_low_bytes(image: Image.Image, path: FilePath) -> Image.Image:
    """Pillow keeps the high bytes of 16-bit colour, which are near black when the data has 12 bits or fewer."""
    high = np.asarray(image)
    if high.max() >= 16:
        return image

    def swap(raw_mode: str) -> str:
        return "RGB;16L" if raw_mode == "RGB;16B" else "RGB;16B"

    with Image.open(path, formats=FORMATS) as low:  # read in the other byte order, it yields the low bytes
        low.tile = [
            tile._replace(
                args=(swap(tile.args[0]), *tile.args[1:]) if isinstance(tile.args, tuple) else swap(tile.args)
            )
            for tile in low.tile
            if tile.args
        ]
        ImageOps.exif_transpose(low, in_place=True)
        return Image.fromarray(to_uint8(high.astype(np.uint16) << 8 | np.asarray(low)))


def _resize(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    return image if image.size == size else image.resize(size, Image.Resampling.BILINEAR, reducing_gap=2.0)


def _flatten(image: Image.Image) -> Image.Image:
    """Put a cut-out on white, or on black when it is so light all over that white would hide it."""
    alpha = image.getchannel("A")
    weight, light = np.asarray(alpha), np.asarray(image.convert("L")) > 180
    flat = Image.new("RGB", image.size, "black" if weight[light].sum() > 0.98 * weight.sum() else "white")
    flat.paste(image, mask=alpha)
    return flat


def stream_images(paths: Sequence[FilePath], shape: Shape, batch: int = 256) -> Iterator[ImageBatch]:
    """Decode `batch` files at a time, in order, on every core. The next batch decodes while this one is in use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = min(cores, 16)
    pool = ThreadPoolExecutor(threads)

    def fill(images: np.ndarray, start: int, rows: range) -> dict[int, str]:
        reasons = {}
        for row in rows:
            try:
                images[row] = read_image(paths[start + row], shape)
            except UnreadableImage as error:
                reasons[row] = error.reason
        return reasons

    def submit(start: int) -> Iterator[ImageBatch]:
        """Start decoding now; the returned iterator waits for the result."""
        count = min(batch, len(paths) - start)
        images = np.empty((count, shape.height, shape.width, shape.channels), np.uint8)
        jobs = [pool.submit(fill, images, start, range(first, count, threads)) for first in range(threads)]

        def collect() -> Iterator[ImageBatch]:
            reasons = dict(sorted(failure for job in jobs for failure in job.result().items()))
            rows = np.delete(np.arange(count), list(reasons))
            skipped = {str(paths[start + row]): reason for row, reason in reasons.items()}
            yield ImageBatch(images[rows] if reasons else images, start + rows, skipped)

        return collect()

    try:
        ready: Iterator[ImageBatch] = iter(())
        for start in range(0, len(paths), batch):
            upcoming = submit(start)
            yield from ready
            ready = upcoming
        yield from ready
    finally:
        pool.shutdown(cancel_futures=True)


def decode_files(paths: Sequence[FilePath], shape: Shape) -> Decoded:
    """Decode once into the cache. A few unreadable files are skipped; more than half is an error."""
    files = [os.path.abspath(path) for path in paths]  # noqa: PTH100 - pathlib is slow on 100,000 files
    key = fingerprint("images", DECODER_VERSION, shape, files, [_stamp(file) for file in files])
    record = cache_root() / "skipped" / f"{key}.json"
    skipped: dict[str, str] = {}

    def build() -> Iterator[np.ndarray]:
        from rich.console import Console
        from rich.progress import Progress

        batch = int(np.clip(2**25 // (shape.height * shape.width * shape.channels), 16, 512))
        count = 0
        with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
            task = progress.add_task(f"Decoding {len(files):,} images", total=len(files))
            for decoded in stream_images(files, shape, batch):
                skipped.update(decoded.skipped)
                count += len(decoded.kept)
                progress.advance(task, batch)
                yield decoded.images
        if 2 * count < len(files):
            raise UdaError(
                f"{len(files) - count} of {len(files)} images cannot be read: {name_skipped(skipped, 3)}. "
                "Check the paths, and that the files are complete."
            )
        if skipped:
            with atomic(record) as partial:
                partial.write_text(json.dumps(skipped))

    def kept() -> np.ndarray:
        return np.flatnonzero([file not in skipped for file in files])

    store = cached(key, build)
    if len(store) < len(files):
        with suppress(OSError, ValueError):
            skipped.update(json.loads(record.read_text()))
        if len(kept()) != len(store):  # the record is lost: find the unreadable files again
            skipped.clear()
            deque(build(), maxlen=0)
        if len(kept()) != len(store):
            raise UdaError(f"The cache in {cache_root()} does not match the images. Delete it and run again.")
    return Decoded(store, kept(), skipped)


def _stamp(file: str) -> tuple[int, ...]:
    try:
        status = os.stat(file)  # noqa: PTH116
    except (OSError, ValueError):
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns  # the last also moves on `cp -p` and `chmod`
