"""CDAN's joint variable of features and predictions."""

import torch
from torch import Tensor, nn

PROJECTED_WIDTH = 1024


class Multilinear(nn.Module):
    """The outer product of features and probabilities; if that is wider than `widest`, a fixed random projection."""

    for_features: Tensor
    for_classes: Tensor

    def __init__(self, features: int, classes: int, widest: int) -> None:
        super().__init__()
        self.projected = features * classes > widest
        self.width = PROJECTED_WIDTH if self.projected else features * classes
        if self.projected:
            self.register_buffer("for_features", torch.randn(features, self.width) / self.width**0.5)
            self.register_buffer("for_classes", torch.randn(classes, self.width))

    def forward(self, features: Tensor, probabilities: Tensor) -> Tensor:
        if self.projected:
            return (features @ self.for_features) * (probabilities @ self.for_classes)
        return (probabilities[:, :, None] * features[:, None]).flatten(1)
