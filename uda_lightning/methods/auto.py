"""Our own self-training, which `method=auto` uses for networks that learn their features."""

from typing import Any

import torch
from torch import Tensor

from uda_lightning.data.views import Batch
from uda_lightning.engine.distributed import gather
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.losses.class_shares import estimate_shares, steer
from uda_lightning.losses.consistency import masked_cross_entropy


class Auto(Method):
    """A strong view of each target image learns the label that a weak view gets.

    Left alone, such training starves the classes that start badly; pushed towards equal shares, it invents classes
    that the target lacks. So labels are steered towards shares that are estimated from the target, again and again.
    """

    shares: Tensor
    predicted: Tensor

    def __init__(
        self, setup: Setup, weight: float, source_share: float, threshold: float, sure: float, estimates: int
    ) -> None:
        super().__init__(setup)
        self.weight, self.source_share, self.threshold = weight, source_share, threshold
        self.sure, self.estimates = sure, estimates
        for name in ("shares", "predicted"):
            self.register_buffer(name, torch.full((self.task.classes,), 1 / self.task.classes))

    def stages(self) -> list[Stage]:
        adapt = Stage("adapt", self.adapt, 1 - self.source_share, refresh=self.estimate, refreshes=self.estimates)
        return [self.source_stage(self.source_share), adapt]

    def estimate(self) -> None:
        self.shares.copy_(estimate_shares(self.survey_target().logits.softmax(1), self.sure))

    def adapt(self, batch: Batch) -> Losses:
        weak, strong = batch.view_target()
        labelled, weak = self.both(self, torch.cat([batch.source, strong]), weak)
        source, strong = labelled.chunk(2)
        probabilities = weak.detach().float().softmax(1)
        self.predicted.lerp_(gather(probabilities).mean(0), 0.1)
        confidence, labels = steer(probabilities, self.predicted, self.shares).max(1)
        consistency = masked_cross_entropy(strong, labels, confidence >= self.threshold)
        task = self.task.loss(source, batch.labels)
        self.update(task + self.weight * (4 * self.progress).clamp_max(1) * consistency, "encoder", "head")
        return {"task": task, "consistency": consistency}

    def summary(self) -> dict[str, Any]:
        return {"target_class_shares": [round(share, 3) for share in self.shares.tolist()]}
