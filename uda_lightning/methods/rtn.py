"""Residual transfer networks (Long et al., 2016)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from uda_lightning.data.views import Batch
from uda_lightning.engine.method import Pass
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.losses.distances import fused_distances
from uda_lightning.losses.entropy import entropy
from uda_lightning.losses.mmd import mmd, multi_gaussian
from uda_lightning.methods.matching import Matching, gathered


class RTN(Matching):
    """The head is the target's classifier, and the source's differs from it by a learned residual."""

    def __init__(
        self,
        setup: Setup,
        weight: float,
        ramp: Sequence[float],
        entropy_weight: float,
        residual: bool,
        residual_rate: float,
    ) -> None:
        super().__init__(setup, weight, ramp)
        self.entropy_weight, self.residual_rate = entropy_weight, residual_rate
        self.residual = small_residual(self.task.classes) if residual else None

    def stages(self) -> list[Stage]:
        return [Stage("adapt", self.adapt, rates={"residual": self.residual_rate})]

    def penalty(self, source: Pass, target: Pass) -> Tensor:
        features, logits = map(torch.cat, zip(source, target, strict=True))
        return mmd(multi_gaussian(fused_distances(features, logits)), len(source.features))

    def adapt(self, batch: Batch) -> Losses:
        source, target = self.passes(batch)
        logits = source.logits + self.residual(source.logits) if self.residual else source.logits
        task = self.task.loss(logits, batch.labels)
        penalty, uncertainty = self.penalty(gathered(source), gathered(target)), entropy(target.logits).mean()
        loss = task + self.ramped(self.weight * penalty + self.entropy_weight * uncertainty)
        self.update(loss, "encoder", "head", *(["residual"] if self.residual else []))
        return {"task": task, "penalty": penalty, "entropy": uncertainty}


def small_residual(classes: int) -> nn.Sequential:
    """Starts near zero, so that the two classifiers start alike."""
    first, second = nn.Linear(classes, classes), nn.Linear(classes, classes)
    for layer in (first, second):
        nn.init.normal_(layer.weight, std=0.01)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(first, nn.ReLU(), second)
