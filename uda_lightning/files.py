"""Where data and caches live, and how files are written safely."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from uda_lightning.errors import UdaError


def cache_root() -> Path:
    """Derived files, which can be deleted at any time."""
    return Path(os.environ.get("UDA_CACHE_DIR") or user_cache_path("uda-lightning") / "derived").expanduser()


def data_root() -> Path:
    """Datasets as their publishers ship them. It may be read-only."""
    return Path(os.environ.get("UDA_DATA_ROOT") or user_cache_path("uda-lightning") / "data").expanduser()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only when the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_leftovers(path: Path) -> None:
    """Delete what `atomic` left of `path` when its process was killed. The name may be a glob pattern."""
    for leftover in path.parent.glob(f".{path.stem}.*.partial{path.suffix}"):
        if leftover.name.rpartition(".partial")[0].rpartition(".")[2].isdigit():
            leftover.unlink()


@contextmanager
def exclusive(lock_file: Path, refusal: str) -> Iterator[None]:
    """Hold a lock for the block, or raise `refusal` at once if another process has it."""
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(lock_file).acquire(timeout=0)
    except Timeout:
        raise UdaError(refusal) from None
    with lock:
        yield


def fingerprint(*parts: object) -> str:
    """A short, stable name for plain values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:20]
