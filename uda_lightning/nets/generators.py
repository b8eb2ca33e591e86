"""Networks that make images, with values in [0, 1], and the discriminator that judges them."""

from torch import Tensor, nn

from uda_lightning.nets.normalization import InstanceNorm


def _normalised(layer: nn.Conv2d | nn.ConvTranspose2d, slope: float = 0.0) -> nn.Sequential:
    return nn.Sequential(layer, InstanceNorm(layer.out_channels), nn.LeakyReLU(slope))


class Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        first, second = (nn.Conv2d(width, width, 3, 1, 1, bias=False) for _ in range(2))
        super().__init__(_normalised(first), second, InstanceNorm(width))

    def forward(self, maps: Tensor) -> Tensor:
        return maps + super().forward(maps)


class Translator(nn.Module):
    """CycleGAN's generator, for images of any size. With `skip` it starts close to the identity."""

    def __init__(self, channels: int, width: int, blocks: int, skip: bool) -> None:
        super().__init__()
        self.skip = skip
        self.layers = nn.Sequential(
            _normalised(nn.Conv2d(channels, width, 3, 1, 1, bias=False)),
            _normalised(nn.Conv2d(width, 2 * width, 3, 2, 1, bias=False)),
            _normalised(nn.Conv2d(2 * width, 4 * width, 3, 2, 1, bias=False)),
            *(Residual(4 * width) for _ in range(blocks)),
            _normalised(nn.ConvTranspose2d(4 * width, 2 * width, 4, 2, 1, bias=False)),
            _normalised(nn.ConvTranspose2d(2 * width, width, 4, 2, 1, bias=False)),
            nn.Conv2d(width, channels, 3, 1, 1),
        )

    def forward(self, images: Tensor) -> Tensor:
        height, width = images.shape[2:]
        made = self.layers(images)[..., :height, :width].float()
        return (made + images if self.skip else made).sigmoid()


def patch_discriminator(channels: int, width: int) -> nn.Sequential:
    """One score for each patch of 38 pixels."""
    return nn.Sequential(
        nn.Conv2d(channels, width, 4, 2, 1),
        nn.LeakyReLU(0.2),
        _normalised(nn.Conv2d(width, 2 * width, 4, 2, 1, bias=False), 0.2),
        _normalised(nn.Conv2d(2 * width, 4 * width, 4, 2, 1, bias=False), 0.2),
        nn.Conv2d(4 * width, 1, 3, 1, 1),
    )


class CoupledGenerators(nn.Module):
    """Two generators that share all but their last layer, so that one noise vector gives an image in each domain."""

    NOISE = 100

    def __init__(self, channels: int, size: tuple[int, int], width: int) -> None:
        super().__init__()
        self.size = size
        seed = (8 * width, -(-size[0] // 8), -(-size[1] // 8))
        layers = [nn.Sequential(nn.Linear(self.NOISE, seed[0] * seed[1] * seed[2], bias=False), nn.Unflatten(1, seed))]
        layers += [nn.Sequential(nn.ConvTranspose2d(2 * n * width, n * width, 4, 2, 1, bias=False)) for n in (4, 2, 1)]
        for layer, multiple in zip(layers, (8, 4, 2, 1), strict=True):
            layer.extend([nn.BatchNorm2d(multiple * width), nn.PReLU()])
        self.shared = nn.Sequential(*layers)
        self.last = nn.Conv2d(width, 2 * channels, 3, 1, 1)  # each domain owns half of the filters

    def forward(self, noise: Tensor) -> tuple[Tensor, ...]:
        return self.last(self.shared(noise))[..., : self.size[0], : self.size[1]].float().sigmoid().chunk(2, 1)
