"""Made-up folders of images."""

import zlib

import numpy as np
from PIL import Image


def write_images(root, names, size=(6, 6)):
    """One image for each relative path, with pixels that depend on the whole path."""
    for name in names:
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        noise = np.random.default_rng(zlib.crc32(str(path).encode())).integers(0, 256, (*size, 3), np.uint8)
        Image.fromarray(noise).save(path, "PNG")
    return root


def write_classes(root, classes, count=4):
    return write_images(root, [f"{name}/{number}.png" for name in classes for number in range(count)])


def named_labels(domains, split):
    return {name: domains.classes[label] for name, label in zip(split.names, split.labels, strict=True) if label >= 0}
