"""Decoded images, in memory or in a cache file that is filled once."""

import errno
import hashlib
import json
import math
import os
import time
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np
from filelock import FileLock

from uda_lightning.errors import UdaError
from uda_lightning.files import atomic, cache_root, fingerprint

HEADER_BYTES = 4096  # padded JSON; the rows follow in C order
MAPPED_BYTES = 256 * 2**20  # mapped pages count as the process's memory, so larger files are read by position
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Store:
    """An array of equally shaped images (or features), and a key that changes whenever they do."""

    def __init__(self, array: np.ndarray, key: str) -> None:
        self.array, self.key = array, key
        self.shape, self.dtype = array.shape, array.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def take(self, rows: np.ndarray) -> np.ndarray:
        return self.array[rows]

    def read(self) -> np.ndarray:
        """A copy of every row."""
        return self.take(np.arange(len(self)))


class FileStore(Store):
    """A cache file. Its key is a hash of its content, so it survives moving or touching the original files."""

    def __init__(self, path: Path) -> None:
        """Raises ValueError if the file is not as it was written."""
        self.path = path
        with path.open("rb") as file:
            header = json.loads(file.read(HEADER_BYTES))
            shape, dtype, stat = tuple(header["shape"]), np.dtype(header["dtype"]), os.fstat(file.fileno())
            if stat.st_size != HEADER_BYTES + math.prod(shape) * dtype.itemsize:
                raise ValueError(f"{path} has the wrong size")
            # Hashing gigabytes at every start is too slow, and only a file touched since its writing needs it.
            if stat.st_mtime != header["mtime"] and hashlib.file_digest(file, "sha256").hexdigest() != header["sha256"]:
                raise ValueError(f"{path} was altered")
            array = np.asarray(np.memmap(file, dtype, "r", HEADER_BYTES, shape))
            self.descriptor = os.dup(file.fileno())  # keeps the rows readable if the cache is cleared during a run
        weakref.finalize(self, os.close, self.descriptor)
        super().__init__(array, fingerprint(header["sha256"], shape, dtype.str))

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return FileStore, (self.path,)

    def take(self, rows: np.ndarray) -> np.ndarray:
        if self.array.nbytes <= MAPPED_BYTES or not len(rows) or not hasattr(os, "preadv"):
            return self.array[rows]
        rows = np.asarray(rows, np.int64)
        if rows.min() < 0 or rows.max() >= len(self):
            raise IndexError(f"rows must lie in 0..{len(self) - 1}")
        taken = np.empty((len(rows), *self.shape[1:]), self.dtype)
        row_bytes, raw = self.array.strides[0], taken.reshape(-1).view(np.uint8).data
        breaks = (np.flatnonzero(np.diff(rows) != 1) + 1).tolist()
        for first, last in pairwise([0, *breaks, len(rows)]):  # one read for each run of consecutive rows
            rest, offset = raw[first * row_bytes : last * row_bytes], HEADER_BYTES + int(rows[first]) * row_bytes
            while rest:
                count = os.preadv(self.descriptor, [rest[: 2**30]], offset)
                if not count:
                    raise UdaError(f"The cache file {self.path} was cut short while in use. Run again to rebuild it.")
                rest, offset = rest[count:], offset + count
        return taken


def cached(key: str, build: Callable[[], Iterable[np.ndarray]]) -> Store:
    """The store that `build` yields chunk by chunk. `build` runs only if no sound file is cached under `key`.

    `key` must cover everything that the rows depend on: see `stamps`.
    """
    path = (cache_root() / "stores" / f"{fingerprint(key)}.bin").absolute()
    if (store := _open(path)) is not None:
        return store
    lock = FileLock(path.with_suffix(".lock"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise _unwritable(error) from error
    try:
        if (store := _open(path)) is not None:  # another run filled it while this one waited
            return store
        _remove_leftovers(path)
        _write(path, build())
        return FileStore(path)
    except OSError as error:
        if error.errno in NO_ROOM or Path(error.filename or "").parent == path.parent:
            raise _unwritable(error) from error
        raise
    finally:
        lock.release()


def stamps(files: Iterable[str | Path]) -> list[tuple[str, int, int]]:
    """Path, size and modification time of each file, for a cache key."""
    try:  # pathlib is slow on 50,000 files
        stats = ((os.path.abspath(file), os.stat(file)) for file in files)  # noqa: PTH100, PTH116
        return [(path, stat.st_size, stat.st_mtime_ns) for path, stat in stats]
    except OSError as error:
        raise UdaError(
            f"Cannot read {error.filename} ({error.strerror}). If the dataset is incomplete, unpack it again."
        ) from error


def _open(path: Path) -> FileStore | None:
    try:
        return FileStore(path)
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _write(path: Path, chunks: Iterable[np.ndarray]) -> None:
    digest, count, layout = hashlib.sha256(), 0, None
    mtime = (int(time.time()) // 2 - 1) * 2  # in the past, so that any later write moves it; even, for FAT
    with atomic(path) as partial:
        with partial.open("wb") as file:
            file.seek(HEADER_BYTES)
            for chunk in chunks:
                layout = layout or (chunk.dtype.str, chunk.shape[1:])
                if layout != (chunk.dtype.str, chunk.shape[1:]):
                    raise ValueError(f"a chunk of {chunk.dtype.str} {chunk.shape[1:]} follows chunks of {layout}")
                raw = np.ascontiguousarray(chunk).reshape(-1).view(np.uint8).data
                file.write(raw)
                digest.update(raw)
                count += len(chunk)
            dtype, row_shape = layout or ("u1", ())
            header = {"dtype": dtype, "shape": [count, *row_shape], "sha256": digest.hexdigest(), "mtime": mtime}
            file.seek(0)
            file.write(json.dumps(header).encode().ljust(HEADER_BYTES))
        with suppress(PermissionError):  # some mounts refuse; the file is then hashed when opened
            os.utime(partial, (mtime, mtime))


def _remove_leftovers(locked: Path) -> None:
    """Delete what killed writers left. A live writer holds the lock of its file."""
    for partial in locked.parent.glob(".*.partial.bin"):
        stem = partial.name.split(".")[1]
        with suppress(OSError):  # filelock's Timeout is one
            if stem == locked.stem:
                partial.unlink()
            else:
                with FileLock(locked.with_name(f"{stem}.lock"), timeout=0):
                    partial.unlink()


def _unwritable(error: OSError) -> UdaError:
    remedy = "Free some space there, or set" if error.errno in NO_ROOM else "Set"
    return UdaError(
        f"Cannot write to the cache folder {cache_root()}: {error.strerror}. {remedy} UDA_CACHE_DIR to another folder."
    )
