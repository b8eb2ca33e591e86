"""Augmentation of whole batches, with fresh parameters for each image and no per-image Python."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, pad


def uniform(images: Tensor, low: float, high: float, *shape: int) -> Tensor:
    """Random values for each image; by default one, shaped to broadcast over its pixels."""
    return torch.empty(len(images), *(shape or (1, 1, 1)), device=images.device).uniform_(low, high)


def chance(images: Tensor, probability: float) -> Tensor:
    return uniform(images, 0, 1) < probability


@dataclass(frozen=True, kw_only=True)
class Augment:
    """Random changes to float images in [0, 1]. A setting of zero costs nothing."""

    affine: float = 0.0  # the linear map is I + U(-affine, affine)
    shift: float = 0.0  # up to this share of the side
    warp: float = 0.0  # a smooth distortion moves pixels by up to this share of the side
    crop: float = 0.0  # up to this share of the area is cropped away
    flip: bool = False
    stroke: float = 0.0  # light or dark marks spread by up to this share of a pixel
    tint: float = 0.0  # probability that black and white become two random colours
    jitter: float = 0.0  # brightness, contrast and saturation, by factors of 1 +- jitter
    gamma: float = 0.0  # the exponent is exp(U(-gamma, gamma))
    shade: float = 0.0  # a smooth pattern of light and shadow
    texture: float = 0.0  # largest amplitude of an added pattern of blotches
    grain: float = 0.0  # the same for a finer pattern, which differs between the channels
    grey: float = 0.0  # probability
    blur: float = 0.0  # probability
    invert: float = 0.0  # probability
    noise: float = 0.0  # largest standard deviation
    cutout: float = 0.0  # a square with this share of the side is blanked
    clutter: float = 0.0  # probability of strips of other images at the left and right, as beside a cropped glyph

    def __call__(self, images: Tensor, size: tuple[int, int]) -> Tensor:
        return self.recolour(self.move(images, size))

    def grid(self, images: Tensor, size: tuple[int, int]) -> Tensor:
        """Where each output pixel comes from, for `grid_sample`."""
        linear = torch.eye(2, device=images.device) + uniform(images, -self.affine, self.affine, 2, 2)
        offset = uniform(images, -2 * self.shift, 2 * self.shift, 2, 1)
        if self.crop:
            side = uniform(images, 1 - self.crop, 1, 1, 1).sqrt()
            stretch = uniform(images, math.log(3 / 4) / 2, math.log(4 / 3) / 2, 1, 1).exp()
            sides = torch.cat([side * stretch, side / stretch], 1).clamp_max(1)
            linear, offset = linear * sides, offset + (1 - sides) * uniform(images, -1, 1, 2, 1)
        if self.flip:
            linear[:, :, 0] *= 1 - 2 * chance(images, 0.5).view(-1, 1)
        grid = affine_grid(torch.cat([linear, offset], 2), [len(images), 1, *size], align_corners=False)
        if self.warp:
            bends = smooth_field(grid.movedim(3, 1), -2 * self.warp, 2 * self.warp, cells=4, channels=2)
            return grid + bends.movedim(1, 3)
        return grid

    def move(self, images: Tensor, size: tuple[int, int]) -> Tensor:
        if self.clutter:
            images = _clutter(images, self.clutter)
        if not (self.affine or self.shift or self.warp or self.crop or self.flip) and images.shape[2:] == size:
            return images
        return grid_sample(images, self.grid(images, size), padding_mode="border", align_corners=False)

    def recolour(self, images: Tensor) -> Tensor:
        if self.stroke:
            spread = uniform(images, -self.stroke, self.stroke)
            images = images.lerp(_over_neighbours(torch.maximum, images * spread.sign()) * spread.sign(), spread.abs())
        if self.tint:
            dark, light = (uniform(images, 0, 1, images.shape[1], 1, 1) for _ in range(2))
            images = torch.where(chance(images, self.tint), dark.lerp(light, images), images)
        if self.jitter:
            brightness, contrast, saturation = (uniform(images, 1 - self.jitter, 1 + self.jitter) for _ in range(3))
            images = images.mean(1, keepdim=True).lerp(images, saturation)
            images = (images.mean((1, 2, 3), keepdim=True).lerp(images, contrast) * brightness).clamp(0, 1)
        if self.gamma:
            images = images.clamp_min(1e-4) ** uniform(images, -self.gamma, self.gamma).exp()
        if self.shade:
            images = images * smooth_field(images, 1 - self.shade, 1, cells=3)
        if self.texture:
            images = images + smooth_field(images, -1, 1, cells=7) * uniform(images, 0, self.texture)
        if self.grey:
            images = torch.where(chance(images, self.grey), images.mean(1, keepdim=True), images)
        if self.blur:
            images = torch.where(chance(images, self.blur), _over_neighbours(torch.add, images) / 9, images)
        if self.invert:
            images = torch.where(chance(images, self.invert), 1 - images, images)
        if self.grain:
            images = images + smooth_field(images, -1, 1, 16, images.shape[1]) * uniform(images, 0, self.grain)
        if self.noise:
            # Drawn contiguously, which a CPU does several times as fast.
            noise = torch.randn(images.movedim(1, 3).shape, device=images.device).movedim(3, 1)
            images = images + noise * uniform(images, 0, self.noise)
        if self.cutout:
            rows, columns = (
                (torch.linspace(0, 1, side, device=images.device) - uniform(images, 0, 1)).abs() < self.cutout / 2
                for side in images.shape[2:]
            )
            images = torch.where(rows.mT & columns, images.mean((2, 3), keepdim=True), images)
        return images


def smooth_field(images: Tensor, low: float, high: float, cells: int, channels: int = 1) -> Tensor:
    """Random values on a coarse grid, stretched smoothly over each image."""
    coarse = uniform(images, low, high, channels, cells, cells)
    return torch.nn.functional.interpolate(coarse, images.shape[2:], mode="bilinear", align_corners=True)


def _over_neighbours(combine: Callable[[Tensor, Tensor], Tensor], images: Tensor) -> Tensor:
    """Combine each 3 x 3 block of pixels. On so few channels, torch's pooling is far slower."""
    padded = pad(images, (1, 1, 1, 1), mode="replicate")
    rows = combine(combine(padded[:, :, :-2], padded[:, :, 1:-1]), padded[:, :, 2:])
    return combine(combine(rows[..., :-2], rows[..., 1:-1]), rows[..., 2:])


def _clutter(images: Tensor, probability: float) -> Tensor:
    """Narrow some images, and fill the space at their sides with their neighbours in the batch."""
    row = torch.cat([images.roll(1, 0), images, images.roll(-1, 0)], 3)
    view = torch.eye(2, 3, device=images.device).repeat(len(images), 1, 1)
    view[:, 0, 0] = (1 + uniform(images, 0, 1) * chance(images, probability)).flatten() / 3
    return grid_sample(row, affine_grid(view, list(images.shape), align_corners=False), align_corners=False)
