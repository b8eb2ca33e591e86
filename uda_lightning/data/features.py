"""Views of cached features, which stand in for images under a frozen backbone."""

import torch
from torch import Tensor

from uda_lightning.data.augment import Augment
from uda_lightning.data.views import Views

# Relative to each feature's deviation over the batch.
STRONG_NOISE = 0.7


class FeatureViews(Views):
    """Features cannot be cropped or recoloured. Only the strong view differs from the stored one, by noise."""

    def plain(self, pixels: Tensor) -> Tensor:
        return pixels.float()

    def view(self, pixels: Tensor, kind: str) -> Tensor:
        features = pixels.float()
        if kind != "strong" or self.augment[kind] == Augment():
            return features
        return features + STRONG_NOISE * features.std(0, correction=0) * torch.randn_like(features)
