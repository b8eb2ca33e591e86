"""The digit benchmarks. Pixels keep their publishers' polarity and span 0..255."""

import bz2
import gzip
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from uda_lightning.data.arrays import Labelled, cached_split, pair
from uda_lightning.data.download import Remote, fetch
from uda_lightning.data.fonts import font_dataset, installed_file
from uda_lightning.data.splits import Domains, Shape, Split
from uda_lightning.errors import UdaError, unknown
from uda_lightning.files import data_root

CLASSES = list("0123456789")
SMALL_PROTOCOL = {"mnist": 2000, "usps": 1800}  # Long et al. 2013

# Addresses and checksums are torchvision's.
MNIST_MIRRORS = ("https://ossci-datasets.s3.amazonaws.com/mnist/", "http://yann.lecun.com/exdb/mnist/")
USPS_MIRRORS = ("https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/",)
SVHN_MIRRORS = ("http://ufldl.stanford.edu/housenumbers/",)
MNIST = {
    "train": (
        Remote("train-images-idx3-ubyte.gz", MNIST_MIRRORS, "f68b3c2dcbeaaa9fbdd348bbdeb94873"),
        Remote("train-labels-idx1-ubyte.gz", MNIST_MIRRORS, "d53e105ee54ea40749a09fcbcd1e9432"),
    ),
    "test": (
        Remote("t10k-images-idx3-ubyte.gz", MNIST_MIRRORS, "9fb629c4189551a2d022fa330f9573f3"),
        Remote("t10k-labels-idx1-ubyte.gz", MNIST_MIRRORS, "ec29112dd5afa0611ce80d1b7f02629c"),
    ),
}
USPS = {
    "train": Remote("usps.bz2", USPS_MIRRORS, "ec16c51db3855ca6c91edd34d0e9b197"),
    "test": Remote("usps.t.bz2", USPS_MIRRORS, "8ea070ee2aca1ac39742fdd1ef5ed118"),
}
SVHN = {
    "train": Remote("train_32x32.mat", SVHN_MIRRORS, "e26dedcc434d2e4c54c9b2d4a06d8373"),
    "test": Remote("test_32x32.mat", SVHN_MIRRORS, "eb5a983be6a315427106f1b164d9cef3"),
}


def read_digits(shape: Shape, source: str, target: str, protocol: str = "full") -> Domains:
    """`protocol="small"` keeps 2,000 MNIST and 1,800 USPS training images and scores the adaptation images."""
    for name in (source, target):
        if name not in DIGITS:
            raise unknown("digit dataset", name, DIGITS)
    if protocol not in ("full", "small"):
        raise unknown("protocol", protocol, ("full", "small"))
    if protocol == "small" and {source, target} != set(SMALL_PROTOCOL):
        raise UdaError(f"The small protocol is for mnist and usps only. Use protocol=full for {source} -> {target}.")
    domains = pair(DIGITS[source](shape), DIGITS[target](shape))
    if protocol == "full":
        return domains
    adapted = domains.target.sample(SMALL_PROTOCOL[target])
    return replace(domains, source=domains.source.sample(SMALL_PROTOCOL[source]), target=adapted, target_test=adapted)


def mnist(shape: Shape) -> Labelled:
    folder = data_root() / "MNIST" / "raw"

    def locate(remote: Remote) -> Path:
        unpacked = folder / remote.name.removesuffix(".gz")
        return unpacked if unpacked.exists() else fetch(remote, folder)

    return _official("mnist", shape, lambda split: [locate(remote) for remote in MNIST[split]], _parse_idx)


def usps(shape: Shape) -> Labelled:
    return _official("usps", shape, lambda split: [fetch(USPS[split], data_root())], _parse_libsvm)


def svhn(shape: Shape) -> Labelled:
    return _official("svhn", shape, lambda split: [fetch(SVHN[split], data_root())], _parse_mat)


def syndigits(shape: Shape) -> Labelled:
    def locate(split: str) -> list[Path]:
        name = f"synth_{split}_32x32.mat"
        for path in (data_root() / "SynthDigits" / name, data_root() / name):
            if path.exists():
                return [path]
        raise UdaError(
            "SynDigits cannot be downloaded automatically. Get SynthDigits.zip from http://yaroslav.ganin.net/ "
            f"and unpack it so that {data_root() / 'SynthDigits' / name} exists."
        )

    return _official("syndigits", shape, locate, _parse_mat)


def fonts(shape: Shape) -> Labelled:
    return font_dataset(CLASSES, None, shape)


def optdigits(shape: Shape) -> Labelled:
    """scikit-learn's `load_digits`, read from its file: importing the library would take longer than the rest."""
    file = installed_file("sklearn", "datasets/data/digits.csv.gz")

    def parse() -> tuple[np.ndarray, np.ndarray]:
        table = np.loadtxt(file, delimiter=",")
        return np.rint(table[:, :-1] * 255 / 16).astype(np.uint8).reshape(-1, 8, 8, 1), table[:, -1]

    images = cached_split("optdigits", [file], shape, len(CLASSES), parse)
    return Labelled(CLASSES, images, images)


DIGITS: dict[str, Callable[[Shape], Labelled]] = {
    reader.__name__: reader for reader in (mnist, usps, svhn, syndigits, fonts, optdigits)
}


def _official(
    name: str, shape: Shape, locate: Callable[[str], list[Path]], parse: Callable[..., tuple[np.ndarray, np.ndarray]]
) -> Labelled:
    def read(split: str) -> Split:
        files = locate(split)
        return cached_split(f"{name}/{split}", files, shape, len(CLASSES), partial(parse, *files))

    return Labelled(CLASSES, read("train"), read("test"))


def _parse_idx(images: Path, labels: Path) -> tuple[np.ndarray, np.ndarray]:
    def array(path: Path, dimensions: int) -> np.ndarray:
        raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        if raw[:4] != bytes([0, 0, 8, dimensions]):
            raise ValueError(f"{path.name} is not an IDX file")
        return np.frombuffer(raw, np.uint8, offset=4 + 4 * dimensions).reshape(np.frombuffer(raw, ">u4", dimensions, 4))

    return array(images, 3)[..., None], array(labels, 1)


def _parse_libsvm(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Lines of `label index:value ...`, with labels from 1 and all 256 values, in -1..1."""
    with bz2.open(path, "rt") as lines:
        table = np.loadtxt((line.replace(":", " ") for line in lines), np.float32, ndmin=2)
    return np.rint((table[:, 2::2] + 1) * 127.5).astype(np.uint8).reshape(-1, 16, 16, 1), table[:, 0] - 1


def _parse_mat(path: Path) -> tuple[np.ndarray, np.ndarray]:
    from scipy.io import loadmat

    content = loadmat(path, variable_names=("X", "y"))
    labels = content["y"].ravel()
    return content["X"].transpose(3, 0, 1, 2), np.where(labels == 10, 0, labels)  # SVHN calls the digit zero 10
