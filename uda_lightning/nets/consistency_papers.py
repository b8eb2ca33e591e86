"""The networks of the self-ensembling and DIRT-T papers."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from uda_lightning.nets.backbone import Backbone, Encoder
from uda_lightning.nets.classic import Flattening
from uda_lightning.nets.layers import GlobalAverage, conv


@dataclass(frozen=True, kw_only=True)
class EnsemblingDigits(Flattening):
    """Self-ensembling's network for MNIST and USPS."""

    def build_encoder(self) -> Encoder:
        return self.flattened(
            *(conv(self.channels, 32, 5, padding=0), nn.MaxPool2d(2)),
            *(conv(32, 64, padding=0), conv(64, 64, padding=0), nn.MaxPool2d(2)),
        )

    def head(self, width: int, outputs: int) -> nn.Module:
        return nn.Sequential(nn.Dropout(0.5), nn.Linear(width, 256), nn.ReLU(), nn.Linear(256, outputs))


@dataclass(frozen=True, kw_only=True)
class EnsemblingColour(Backbone):
    """Self-ensembling's network for 32-pixel colour images."""

    def build_encoder(self) -> Encoder:
        return Encoder(
            *(conv(self.channels, 128), conv(128, 128), conv(128, 128), nn.MaxPool2d(2), nn.Dropout(0.5)),
            *(conv(128, 256), conv(256, 256), conv(256, 256), nn.MaxPool2d(2), nn.Dropout(0.5)),
            *(conv(256, 512, padding=0), conv(512, 256, 1), conv(256, 128, 1), GlobalAverage()),
            width=128,
        )

    def head(self, width: int, outputs: int) -> nn.Module:
        return nn.Linear(width, outputs)


class GaussianNoise(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return maps + torch.randn_like(maps) if self.training else maps


@dataclass(frozen=True, kw_only=True)
class Vada(Backbone):
    """The DIRT-T paper's small network: nine convolutions, with dropout and noise after both pools."""

    def build_encoder(self) -> Encoder:
        layers: list[nn.Module] = []
        for number in range(9):
            layers += [nn.Conv2d(64 if number else self.channels, 64, 3, 1, 1), nn.BatchNorm2d(64), nn.LeakyReLU(0.1)]
            if number in (2, 5):
                layers += [nn.MaxPool2d(2), nn.Dropout(0.5), GaussianNoise()]
        return Encoder(*layers, GlobalAverage(), width=64)

    def head(self, width: int, outputs: int) -> nn.Module:
        return nn.Linear(width, outputs)
