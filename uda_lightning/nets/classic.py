"""The digit and sign networks of the papers."""

from dataclasses import dataclass

import torch
from torch import nn

from uda_lightning.nets.backbone import Backbone, Encoder
from uda_lightning.nets.layers import conv, dense


@dataclass(frozen=True, kw_only=True)
class Flattening(Backbone):
    """A backbone whose first linear layer depends on the size of the input."""

    def flattened(self, *layers: nn.Module) -> Encoder:
        stack = nn.Sequential(*layers, nn.Flatten()).eval()
        with torch.no_grad():
            width = stack(torch.zeros(1, self.channels, *self.input_size)).shape[1]
        return Encoder(*stack.train(), width=width)


@dataclass(frozen=True, kw_only=True)
class LeNet(Flattening):
    """ADDA's LeNet; with `dropout=0.5`, CyCADA's."""

    dropout: float = 0.0

    def build_encoder(self) -> Encoder:
        maps = self.flattened(
            *(nn.Conv2d(self.channels, 20, 5), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(20, 50, 5), nn.Dropout2d(self.dropout), nn.MaxPool2d(2), nn.ReLU()),
        )
        return Encoder(maps, nn.Linear(maps.width, 500), nn.ReLU(), width=500)

    def head(self, width: int, outputs: int) -> nn.Module:
        return nn.Sequential(nn.Dropout(self.dropout), nn.Linear(width, outputs))


@dataclass(frozen=True, kw_only=True)
class DTN(Flattening):
    """CyCADA's network for SVHN."""

    def build_encoder(self) -> Encoder:
        maps = self.flattened(
            *(conv(self.channels, 64, 5, stride=2), nn.Dropout2d(0.1)),
            *(conv(64, 128, 5, stride=2), nn.Dropout2d(0.3)),
            *(conv(128, 256, 5, stride=2), nn.Dropout2d(0.5)),
        )
        return Encoder(maps, dense(maps.width, 512), width=512)

    def head(self, width: int, outputs: int) -> nn.Module:
        return nn.Sequential(nn.Dropout(0.5), nn.Linear(width, outputs))


@dataclass(frozen=True, kw_only=True)
class McdSvhn(Flattening):
    """The MCD paper's network for SVHN to MNIST."""

    def build_encoder(self) -> Encoder:
        maps = self.flattened(
            *(conv(self.channels, 64, 5), nn.MaxPool2d(3, 2, 1)),
            *(conv(64, 64, 5), nn.MaxPool2d(3, 2, 1)),
            conv(64, 128, 5),
        )
        return Encoder(maps, dense(maps.width, 3072), nn.Dropout(0.5), width=3072)

    def head(self, width: int, outputs: int) -> nn.Module:
        return nn.Sequential(dense(width, 2048), nn.Linear(2048, outputs))


@dataclass(frozen=True, kw_only=True)
class McdUsps(Flattening):
    """The MCD paper's network for MNIST and USPS."""

    def build_encoder(self) -> Encoder:
        return self.flattened(
            conv(self.channels, 32, 5, padding=0), nn.MaxPool2d(2), conv(32, 48, 5, padding=0), nn.MaxPool2d(2)
        )

    def head(self, width: int, outputs: int) -> nn.Module:
        return nn.Sequential(
            *(nn.Dropout(0.5), dense(width, 100)),
            *(nn.Dropout(0.5), dense(100, 100)),
            *(nn.Dropout(0.5), nn.Linear(100, outputs)),
        )


@dataclass(frozen=True, kw_only=True)
class McdSigns(Flattening):
    """The MCD paper's network for traffic signs."""

    def build_encoder(self) -> Encoder:
        return self.flattened(
            *(conv(self.channels, 96, 5), nn.MaxPool2d(2)),
            *(conv(96, 144), nn.MaxPool2d(2)),
            *(conv(144, 256), nn.MaxPool2d(2)),
        )

    def head(self, width: int, outputs: int) -> nn.Module:
        return nn.Sequential(dense(width, 512), nn.Dropout(0.5), nn.Linear(512, outputs))
