"""A tiny segmentation problem, and a network for it."""

from dataclasses import dataclass, replace

import numpy as np
from support import split_of
from torch import nn

from uda_lightning.data.splits import IGNORED, Domains, Masks
from uda_lightning.data.store import Store
from uda_lightning.files import fingerprint
from uda_lightning.nets.backbone import Backbone, Encoder
from uda_lightning.nets.layers import conv

CLASSES = ["red", "green", "blue"]
COLOURS = np.array([[200, 40, 40], [40, 200, 40], [40, 40, 200]], np.uint8)


@dataclass(frozen=True, kw_only=True)
class ToyPixels(Backbone):
    tasks = ("segmentation",)

    width: int = 4
    dropout: float = 0.0

    def build_encoder(self):
        return Encoder(conv(3, self.width, stride=2), width=self.width)

    def head(self, width, outputs):
        return nn.Sequential(conv(width, 8, 1), nn.Dropout2d(self.dropout), nn.Conv2d(8, outputs, 1))


def blocks(count, height, width, seed, shifted=False):
    """Images of 2 x 3 blocks, each in its class's colour, and their masks. The shifted domain is hazy."""
    random = np.random.default_rng(seed)
    masks = random.integers(0, 3, (count, 2, 3), np.uint8).repeat(height // 2, 1).repeat(width // 3, 2)
    images = COLOURS[masks] * (0.5 if shifted else 1) + (80 if shifted else 0) + random.normal(0, 5, (*masks.shape, 3))
    return images.clip(0, 255).astype(np.uint8), masks


def masked(images, masks):
    store = Store(masks, fingerprint(masks.tobytes().hex()))
    return replace(split_of(images, np.zeros(len(images))), masks=(Masks(store),))


def read_toy_pixels(shape, shuffle_target_labels):
    def split(count, seed, shifted=False):
        images, masks = blocks(count, shape.height, shape.width, seed, shifted)
        masks[:, :2, :5] = IGNORED
        return masked(images, np.roll(masks, 1, 0) if shifted and shuffle_target_labels else masks)

    return Domains(CLASSES, split(14, 0), split(3, 1), split(11, 2, True), split(5, 3, True))
