"""The networks of the DANN, DSN and DeepJDOT papers, which have no BatchNorm."""

from dataclasses import dataclass

from torch import nn

from uda_lightning.nets.backbone import Encoder
from uda_lightning.nets.classic import Flattening


def plain_conv(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return _rectified(nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2))


def plain_dense(inputs: int, outputs: int) -> nn.Sequential:
    return _rectified(nn.Linear(inputs, outputs))


def _rectified(layer: nn.Conv2d | nn.Linear) -> nn.Sequential:
    # Under torch's default initialisation, the signal fades through several layers that nothing normalises.
    nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(layer, nn.ReLU(inplace=True))


@dataclass(frozen=True, kw_only=True)
class DannSvhn(Flattening):
    def build_encoder(self) -> Encoder:
        maps = self.flattened(
            *(plain_conv(self.channels, 64, 5), nn.MaxPool2d(3, 2)),
            *(plain_conv(64, 64, 5), nn.MaxPool2d(3, 2)),
            plain_conv(64, 128, 5),
        )
        return Encoder(maps, plain_dense(maps.width, 3072), width=3072)

    def head(self, width: int, outputs: int) -> nn.Module:
        return nn.Sequential(plain_dense(width, 2048), nn.Linear(2048, outputs))


@dataclass(frozen=True, kw_only=True)
class DannSigns(Flattening):
    def build_encoder(self) -> Encoder:
        maps = self.flattened(
            *(plain_conv(self.channels, 96, 5), nn.MaxPool2d(2)),
            *(plain_conv(96, 144, 3), nn.MaxPool2d(2)),
            *(plain_conv(144, 256, 5), nn.MaxPool2d(2)),
        )
        return Encoder(maps, plain_dense(maps.width, 512), width=512)

    def head(self, width: int, outputs: int) -> nn.Module:
        return nn.Linear(width, outputs)


@dataclass(frozen=True, kw_only=True)
class DeepJdotNet(Flattening):
    """Its features pass through a sigmoid, which bounds the cost of transporting them."""

    def build_encoder(self) -> Encoder:
        maps = self.flattened(
            *(plain_conv(self.channels, 32, 3), plain_conv(32, 32, 3), nn.MaxPool2d(2)),
            *(plain_conv(32, 64, 3), plain_conv(64, 64, 3), nn.MaxPool2d(2)),
            *(plain_conv(64, 128, 3), plain_conv(128, 128, 3), nn.MaxPool2d(2)),
        )
        return Encoder(maps, nn.Linear(maps.width, 128), nn.Sigmoid(), width=128)

    def head(self, width: int, outputs: int) -> nn.Module:
        return nn.Linear(width, outputs)
