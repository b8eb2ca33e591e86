"""Grow one drawing or reference photo per class into varied training images."""

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, interpolate

from uda_lightning.data.augment import Augment, chance, smooth_field, uniform

CAMERA = Augment(jitter=0.4, gamma=0.6, shade=0.5, blur=0.5, noise=0.03)
# Shares of the full resolution at which a distant object may be seen.
RESOLUTIONS = (0.7, 0.45)


def place_in_scenes(drawings: Tensor, size: tuple[int, int], channels: int) -> Tensor:
    """Pose each RGBA drawing on a random background, and photograph it in random light."""
    opacity = drawings[:, 3:]
    # Premultiplied, so that the colour of transparent pixels does not bleed into edges.
    layers = torch.cat([drawings[:, :3] * opacity, opacity], 1)
    linear = torch.eye(2, device=drawings.device) + uniform(drawings, -0.12, 0.12, 2, 2)
    pose = torch.cat([linear * uniform(drawings, 0.88, 1.25, 1, 1), uniform(drawings, -0.1, 0.1, 2, 1)], 2)
    posed = grid_sample(layers, affine_grid(pose, list(layers.shape), align_corners=False), align_corners=False)
    posed = interpolate(posed, size, mode="area")

    background = smooth_field(posed, 0, 1, cells=2, channels=3).lerp(smooth_field(posed, 0, 1, cells=5), 0.6)
    background = background + (smooth_field(posed, -1, 1, cells=12) * uniform(posed, 0, 0.3))
    background = (background * uniform(posed, 0.1, 1.6)).clamp(0, 1)
    # Against the light, an object is far darker than its background.
    lit = posed[:, :3] * torch.where(chance(posed, 0.25), uniform(posed, 0.15, 1), 1)
    scenes = (lit + (1 - posed[:, 3:]) * background) * uniform(posed, 0.75, 1, 3, 1, 1)
    for share in RESOLUTIONS:
        distant = interpolate(interpolate(scenes, scale_factor=share, mode="area"), size, mode="bilinear")
        scenes = torch.where(chance(scenes, 0.25), distant, scenes)
    scenes = CAMERA.recolour(scenes).clamp(0, 1)
    return scenes if channels == 3 else scenes.mean(1, keepdim=True)
