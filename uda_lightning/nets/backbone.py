"""What a backbone provides: an input format, an encoder and a head."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor, nn

from uda_lightning.errors import unknown
from uda_lightning.nets.normalization import with_instance_norm
from uda_lightning.nets.preprocess import Preprocess


class Encoder(nn.Module):
    """Layers that map images to `width` features, on dimension 1."""

    def __init__(self, *layers: nn.Module, width: int) -> None:
        super().__init__()
        self.layers, self.width = nn.Sequential(*layers), width

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images)


@dataclass(frozen=True, kw_only=True)
class Backbone(ABC):
    """A family of networks. Its fields are the keys of its config.

    A module with an `lr_scale` attribute learns at that multiple of the learning rate.
    """

    tasks: ClassVar[tuple[str, ...]] = ("classification",)

    size: int | Sequence[int]  # a side, or height and width
    channels: int = 3
    normalize: str = "per_image"
    norm: str = "batch"
    pretrained: bool = False
    frozen: bool = False

    def __post_init__(self) -> None:
        if self.norm not in ("batch", "instance"):
            raise unknown("backbone.norm", self.norm, ("batch", "instance"))

    @abstractmethod
    def build_encoder(self) -> Encoder: ...

    @abstractmethod
    def head(self, width: int, outputs: int) -> nn.Module: ...

    def encoder(self) -> Encoder:
        encoder = self.build_encoder()
        return with_instance_norm(encoder) if self.norm == "instance" else encoder

    def preprocess(self) -> Preprocess:
        return Preprocess(self.input_size, self.normalize)

    @property
    def input_size(self) -> tuple[int, int]:
        return (self.size, self.size) if isinstance(self.size, int) else (self.size[0], self.size[1])

    @property
    def stored_size(self) -> tuple[int, int]:
        """The size that images are decoded to. It may leave a margin for cropping."""
        return self.input_size
