"""How stored images are shown to a network: augmented for training, plain for evaluation."""

from collections.abc import Mapping
from functools import cached_property

import torch
from torch import Tensor, nn

from uda_lightning.data.augment import Augment
from uda_lightning.data.scenes import place_in_scenes
from uda_lightning.nets.preprocess import Preprocess, to_unit_range


class Views(nn.Module):
    """Network inputs from uint8 pixels. A source with an alpha channel is placed in a fresh scene each time."""

    def __init__(self, preprocess: Preprocess, channels: int, augment: Mapping[str, Augment]) -> None:
        super().__init__()
        self.preprocess, self.channels, self.augment = preprocess, channels, augment

    def plain(self, pixels: Tensor) -> Tensor:
        return self.view(pixels, "source") if pixels.shape[-1] == 4 else self.preprocess(pixels)

    def view(self, pixels: Tensor, kind: str) -> Tensor:
        """A random view, made by the `source`, `target` or `strong` augmentation."""
        # bf16 coordinates are too coarse to address pixels.
        with torch.autocast(pixels.device.type, enabled=False):
            images = to_unit_range(pixels)
            if images.shape[1] == 4:
                images = place_in_scenes(images, self.preprocess.size, self.channels)
            images = self.preprocess.normalize(self.augment[kind](images, self.preprocess.size))
        return images.contiguous(memory_format=torch.channels_last)

    def labelled(self, pixels: Tensor, labels: Tensor, kind: str) -> tuple[Tensor, Tensor]:
        """A random view, with the labels that go with it."""
        return self.view(pixels, kind), labels

    def pair(self, pixels: Tensor, first: str, second: str) -> tuple[Tensor, Tensor]:
        """Two random views whose predictions should agree."""
        return self.view(pixels, first), self.view(pixels, second)


class Batch:
    """One step's data. Each view is made when first asked for, so a method pays only for what it reads."""

    def __init__(self, stored: Mapping[str, Tensor], views: Views) -> None:
        self.stored, self.views = stored, views

    def view_source(self, kind: str) -> tuple[Tensor, Tensor]:
        """A fresh view of the source images, and its labels."""
        return self.views.labelled(self.stored["source"], self.stored["source_labels"], kind)

    def view_target(self, first: str = "target", second: str = "strong") -> tuple[Tensor, Tensor]:
        """Two fresh views of the target images."""
        return self.views.pair(self.stored["target"], first, second)

    def view_supervised(self) -> tuple[Tensor, Tensor]:
        """Target images with their labels. Only a method that declares `shots` has them."""
        return self.views.labelled(self.stored["supervised"], self.stored["supervised_labels"], "target")

    @cached_property
    def _source(self) -> tuple[Tensor, Tensor]:
        return self.view_source("source")

    @property
    def source(self) -> Tensor:
        return self._source[0]

    @property
    def labels(self) -> Tensor:
        return self._source[1]

    @cached_property
    def target(self) -> Tensor:
        return self.views.view(self.stored["target"], "target")

    @property
    def source_domain(self) -> Tensor:
        """Which of the source domains each image is from."""
        return self.stored["source_domain"]

    @property
    def target_index(self) -> Tensor:
        """Each image's row in the target set, for looking up pseudo-labels."""
        return self.stored["target_index"]
