"""The private encoders and the decoder of a domain separation network."""

from torch import Tensor, nn
from torch.nn.functional import interpolate

from uda_lightning.nets.layers import mlp

# Images are encoded privately and reconstructed at this side, so the cost does not grow with the backbone's input.
SIDE = 32
HIDDEN = 256


def thumbnails(inputs: Tensor) -> Tensor:
    """Images at the side that the networks here work with. Cached features stay as they are."""
    if inputs.dim() == 2 or inputs.shape[2:] == (SIDE, SIDE):
        return inputs
    return interpolate(inputs, (SIDE, SIDE), mode="area")


def image_encoder(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(inputs, 16, 5, 2, 2), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, 2, 1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * (SIDE // 8) ** 2, outputs), nn.ReLU()),
    )


def image_decoder(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        *(nn.Linear(inputs, 16 * (SIDE // 4) ** 2), nn.ReLU(), nn.Unflatten(1, (16, SIDE // 4, SIDE // 4))),
        *(nn.Conv2d(16, 16, 3, padding=1), nn.ReLU(), nn.Upsample(scale_factor=2)),
        *(nn.Conv2d(16, 4 * outputs, 3, padding=1), nn.PixelShuffle(2)),
    )


def feature_coder(inputs: int, outputs: int) -> nn.Module:
    """An encoder or a decoder for cached features."""
    return mlp(inputs, HIDDEN, outputs)
