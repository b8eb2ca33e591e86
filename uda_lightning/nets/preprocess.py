"""From stored pixels to network input: the same in training, prediction and exported models."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from uda_lightning.errors import unknown

RANGES = {"unit": ((0.0,), (1.0,)), "symmetric": ((0.5,), (0.5,))}
# The dimensions over which each image is centred. Its deviation is that of all its channels.
CENTRED = {"per_image": (1, 2, 3), "per_channel": (2, 3)}
# Keeps a blank image from being stretched into noise.
SMALLEST_DEVIATION = 0.01


def to_unit_range(pixels: Tensor) -> Tensor:
    """uint8 (N, H, W, C) to float (N, C, H, W) in [0, 1], which is then channels-last in memory."""
    return pixels.permute(0, 3, 1, 2).float() / 255


class Preprocess(nn.Module):
    """Centre crop and normalisation: a name in `CENTRED` or `RANGES`, or a mean and deviation per channel."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, size: tuple[int, int], normalize: str | tuple[Sequence[float], Sequence[float]]) -> None:
        super().__init__()
        if isinstance(normalize, str) and normalize not in (*RANGES, *CENTRED):
            raise unknown("backbone.normalize", normalize, (*RANGES, *CENTRED))
        self.size, self.centred = size, CENTRED.get(normalize) if isinstance(normalize, str) else None
        mean, deviation = RANGES.get(normalize, RANGES["unit"]) if isinstance(normalize, str) else normalize
        self.register_buffer("mean", torch.tensor(mean).view(1, -1, 1, 1))
        self.register_buffer("deviation", torch.tensor(deviation).view(1, -1, 1, 1))

    def normalize(self, images: Tensor) -> Tensor:
        if not self.centred:
            return (images - self.mean) / self.deviation
        centred = images - images.mean(self.centred, keepdim=True)
        return centred / centred.square().mean((1, 2, 3), keepdim=True).sqrt().clamp_min(SMALLEST_DEVIATION)

    def forward(self, pixels: Tensor) -> Tensor:
        height, width = self.size
        top, left = (pixels.shape[1] - height) // 2, (pixels.shape[2] - width) // 2
        return self.normalize(to_unit_range(pixels[:, top : top + height, left : left + width]))
