"""Views for segmentation: whatever moves an image moves its mask."""

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from uda_lightning.data.augment import uniform
from uda_lightning.data.views import Views
from uda_lightning.nets.preprocess import to_unit_range


class PixelViews(Views):
    """Masks come in as uint8 with 255 for ignored pixels, and go out as int64 with -1."""

    def plain(self, pixels: Tensor) -> Tensor:
        return self.preprocess(pixels)

    def view(self, pixels: Tensor, kind: str) -> Tensor:
        return self._colour(self._move(pixels, kind)[0], kind)

    def labelled(self, pixels: Tensor, labels: Tensor, kind: str) -> tuple[Tensor, Tensor]:
        images, grid = self._move(pixels, kind)
        # Adding 1 wraps 255 round to 0, which is also what lies outside the image.
        moved = grid_sample((labels + 1).float()[:, None], grid, mode="nearest", align_corners=False)
        return self._colour(images, kind), moved[:, 0].long() - 1

    def pair(self, pixels: Tensor, first: str, second: str) -> tuple[Tensor, Tensor]:
        """Both views move as `first` says, so that their pixels line up."""
        images = self._move(pixels, first)[0]
        return self._colour(images, first), self._colour(images, second)

    def recolour(self, images: Tensor, kind: str) -> Tensor:
        """Network inputs with the colour changes of an augmentation on top."""
        return self._colour((images * self.preprocess.deviation + self.preprocess.mean).clamp(0, 1), kind)

    def _move(self, pixels: Tensor, kind: str) -> tuple[Tensor, Tensor]:
        frame = self.preprocess.size
        window = getattr(self.preprocess, "window", frame)
        # bf16 coordinates are too coarse to address pixels.
        with torch.autocast(pixels.device.type, enabled=False):
            grid = self.augment[kind].grid(pixels, window)
            if window != frame:
                for axis, part, whole in zip((1, 0), window, frame, strict=True):
                    start = uniform(pixels, 0, whole - part + 1, 1, 1).floor()
                    grid[..., axis] = (grid[..., axis] * part + 2 * start + part) / whole - 1
            return grid_sample(to_unit_range(pixels), grid, padding_mode="border", align_corners=False), grid

    def _colour(self, images: Tensor, kind: str) -> Tensor:
        with torch.autocast(images.device.type, enabled=False):
            images = self.preprocess.normalize(self.augment[kind].recolour(images))
        return images.contiguous(memory_format=torch.channels_last)
