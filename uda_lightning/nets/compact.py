"""Our own small networks for glyphs and signs, which train in minutes on a CPU."""

from dataclasses import dataclass

from torch import nn

from uda_lightning.nets.backbone import Backbone, Encoder
from uda_lightning.nets.layers import GlobalAverage, conv, dense


@dataclass(frozen=True, kw_only=True)
class Compact(Backbone):
    """Five convolutions and a global average. The first has a stride of 2, which saves most of the work."""

    width: int = 32
    dropout: float = 0.3

    def build_encoder(self) -> Encoder:
        width = self.width
        return Encoder(
            conv(self.channels, width, 5, stride=2),
            conv(width, width),
            nn.MaxPool2d(2),
            conv(width, 2 * width),
            conv(2 * width, 2 * width),
            nn.MaxPool2d(2),
            conv(2 * width, 4 * width),
            GlobalAverage(),
            width=4 * width,
        )

    def head(self, width: int, outputs: int) -> nn.Module:
        return nn.Sequential(nn.Dropout(self.dropout), dense(width, 256), nn.Linear(256, outputs))


@dataclass(frozen=True, kw_only=True)
class Medium(Compact):
    """Six convolutions that start at full resolution."""

    def build_encoder(self) -> Encoder:
        width = self.width
        return Encoder(
            conv(self.channels, width),
            conv(width, 2 * width),
            nn.MaxPool2d(2),
            conv(2 * width, 2 * width),
            conv(2 * width, 4 * width),
            nn.MaxPool2d(2),
            nn.Dropout(0.25),
            conv(4 * width, 4 * width),
            nn.MaxPool2d(2),
            conv(4 * width, 8 * width),
            GlobalAverage(),
            width=8 * width,
        )
