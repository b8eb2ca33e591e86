"""Joint adaptation networks (Long et al., 2017)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from uda_lightning.engine.method import Pass
from uda_lightning.engine.setup import Setup
from uda_lightning.losses.distances import squared_distances
from uda_lightning.losses.mmd import gaussian, mmd, multi_gaussian
from uda_lightning.methods.matching import Matching


class JAN(Matching):
    """Match the joint distribution of features and predictions, by an MMD with the product of their kernels."""

    def __init__(self, setup: Setup, weight: float, ramp: Sequence[float], bandwidth: float) -> None:
        super().__init__(setup, weight, ramp)
        self.bandwidth = bandwidth

    def penalty(self, source: Pass, target: Pass) -> Tensor:
        features, logits = map(torch.cat, zip(source, target, strict=True))
        on_features = multi_gaussian(squared_distances(features))
        on_predictions = gaussian(squared_distances(logits.float().softmax(1)), self.bandwidth)
        return mmd(on_features * on_predictions, len(source.features))
