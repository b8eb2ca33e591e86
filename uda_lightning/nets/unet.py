"""An image-to-image U-Net (Ronneberger et al., 2015)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d

from uda_lightning.nets.layers import conv


def _twice(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs), conv(outputs, outputs))


class UNet(nn.Module):
    """`depth` poolings, bilinear upsampling and a linear output. Widths double with each pooling, up to 8 x `width`.

    A `residual` U-Net adds its output to its input and starts as the identity, so it need not first learn to copy.
    """

    def __init__(self, channels: int, width: int, depth: int, residual: bool) -> None:
        super().__init__()
        self.residual = residual
        widths = [width * min(2**level, 8) for level in range(depth + 1)]
        self.first = _twice(channels, width)
        self.down = nn.ModuleList(_twice(fine, coarse) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(_twice(coarse + fine, fine) for coarse, fine in pairwise(reversed(widths)))
        self.last = nn.Conv2d(width, channels, 1)
        for parameter in self.last.parameters() if residual else ():
            nn.init.zeros_(parameter)

    def forward(self, images: Tensor) -> Tensor:
        maps, skipped = self.first(images), []
        for block in self.down:
            skipped.append(maps)
            maps = block(max_pool2d(maps, 2, ceil_mode=True))
        for block, skip in zip(self.up, reversed(skipped), strict=True):
            maps = block(torch.cat([skip, interpolate(maps, skip.shape[2:], mode="bilinear")], 1))
        return images + self.last(maps) if self.residual else self.last(maps)
