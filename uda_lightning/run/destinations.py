"""Check a place to write to before any work is done. Nothing of the user's is ever replaced."""

import os
from pathlib import Path

from uda_lightning.errors import UdaError


def new_file(given: str | Path, key: str) -> Path:
    path = Path(given).expanduser()
    if path.is_dir() or str(given).endswith(("/", os.sep)):
        raise UdaError(f"{key}={given} is a folder. Give the name of a new file.")
    if os.path.lexists(path):
        raise UdaError(f"{path} already exists. Delete it, or give another {key}=.")
    return _writable(path, key)


def new_folder(given: str | Path, key: str) -> Path:
    path = Path(given).expanduser()
    if os.path.lexists(path) and not (path.is_dir() and not any(path.iterdir())):
        raise UdaError(f"{path} already exists. Give {key}= a new or empty folder.")
    return _writable(path, key)


def _writable(path: Path, key: str) -> Path:
    nearest = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise UdaError(f"Cannot write {path}: {nearest} is not a folder that you may write in. Give another {key}=.")
    return path
