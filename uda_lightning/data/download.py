"""Fetch and unpack published files. Whatever is already in place is used as it is."""

import gzip
import hashlib
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import Request, urlopen

from filelock import FileLock

from uda_lightning.errors import UdaError
from uda_lightning.files import atomic, remove_leftovers

TIMEOUT_SECONDS = 30.0  # of silence from a server


@dataclass(frozen=True)
class Remote:
    """A published file: `name` under each of the mirrors."""

    name: str
    mirrors: tuple[str, ...]
    md5: str


class MirrorError(Exception):
    """This mirror failed, and another may not."""


def fetch(remote: Remote, folder: Path) -> Path:
    """The file in `folder`, downloaded from the first mirror that delivers it intact if it is not there."""
    path = folder / remote.name
    if path.exists():
        return path
    failures = []
    with _writing(path, f"download {remote.mirrors[0]}{remote.name} yourself and save it as {path}"):
        if path.exists():  # another run fetched it while this one waited
            return path
        remove_leftovers(path)
        for mirror in remote.mirrors:
            try:
                _download(mirror + remote.name, path, remote.md5)
                return path
            except MirrorError as error:
                failures.append(f"  {mirror}{remote.name}: {error}\n")
    raise UdaError(
        f"Could not download {remote.name}:\n{''.join(failures)}"
        f"Get the file another way (its MD5 is {remote.md5}) and save it as {path}"
    )


def unpack(remote: Remote, folder: Path, member: str) -> Path:
    """`folder / member`, taken from the archive if it is not there. The archive is downloaded if need be."""
    return folder / member if (folder / member).exists() else extract(fetch(remote, folder), member)


def extract(archive: Path, member: str) -> Path:
    """Put one file or folder of a zip or tar archive beside it. It appears whole or not at all."""
    path, staging = archive.parent / member, archive.with_name(f".{archive.name}.partial")
    with _writing(archive, f"unpack {archive} yourself so that {path} exists"):
        if path.exists():
            return path
        shutil.rmtree(staging, ignore_errors=True)  # left by a killed run
        try:
            if archive.suffix == ".zip":
                with zipfile.ZipFile(archive) as zipped:
                    zipped.extractall(staging)  # strips ".." and roots from names, and makes no links
            elif not hasattr(tarfile, "data_filter"):
                raise UdaError(f"Python before 3.11.4 cannot unpack {archive} safely. Unpack it so that {path} exists.")
            else:
                with tarfile.open(archive) as tar:
                    tar.extractall(staging, filter="data")  # refuses whatever points outside
            if not (staging / member).exists():
                raise UdaError(f"{archive} does not hold {member}. Replace it with the publisher's file, or delete it.")
            path.parent.mkdir(parents=True, exist_ok=True)
            (staging / member).rename(path)
        except (tarfile.TarError, zipfile.BadZipFile, zlib.error, gzip.BadGzipFile, EOFError) as error:
            raise UdaError(
                f"Cannot unpack {archive} ({error}). Replace it with the publisher's file, or delete it."
            ) from error
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    return path


@contextmanager
def _writing(path: Path, by_hand: str) -> Iterator[None]:
    """Let one run at a time work on `path`, and explain a folder that takes no writes."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            yield
    except OSError as error:
        raise UdaError(
            f"Cannot write to {path.parent}: {error.strerror or error}. "
            f"Set UDA_DATA_ROOT to a writable folder with room, or {by_hand}"
        ) from error


def _download(url: str, path: Path, md5: str) -> None:
    digest = hashlib.md5(usedforsecurity=False)
    with atomic(path) as partial, partial.open("wb") as file:
        for block in _receive(url, path.name):
            file.write(block)
            digest.update(block)
        if digest.hexdigest() != md5:
            raise MirrorError(f"wrong checksum ({file.tell():,} bytes received: incomplete, or another file)")


def _receive(url: str, title: str) -> Iterator[bytes]:
    """The body at `url`. A generator, so that the network's errors stay apart from the disk's."""
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn, TransferSpeedColumn

    columns = ("Downloading {task.description}", BarColumn(), DownloadColumn(), TransferSpeedColumn())
    try:
        with (
            urlopen(Request(url, headers={"User-Agent": "uda-lightning"}), timeout=TIMEOUT_SECONDS) as response,
            Progress(*columns, TimeRemainingColumn(), console=Console(stderr=True)) as progress,
        ):
            task = progress.add_task(title, total=response.length)
            while block := response.read(2**18):
                progress.advance(task, len(block))
                yield block
    except (OSError, HTTPException) as error:
        raise MirrorError(str(error)) from error
