"""Our own self-training, which `method=auto` uses for networks that train from scratch."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from uda_lightning.data.views import Batch
from uda_lightning.engine.distributed import gather
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.losses.entropy import diversity, entropy


def estimate_shares(probabilities: Tensor, sure: float) -> Tensor:
    confidence, labels = probabilities.max(1)
    classes = probabilities.shape[1]
    counted = labels[confidence >= sure].bincount(minlength=classes) / len(labels)
    return counted + (1 - counted.sum()) / classes


class Auto(Method):
    shares: Tensor
    predicted: Tensor

    def __init__(self, setup: Setup, weight: float, source_share: float, threshold: float, sure: float, cap: float, sharpen: float, spread: float, hard: bool, estimates: int) -> None:
        super().__init__(setup)
        self.weight, self.source_share, self.threshold, self.sure, self.cap = weight, source_share, threshold, sure, cap
        self.sharpen, self.spread, self.hard, self.estimates = sharpen, spread, hard, estimates
        for name in ("shares", "predicted"):
            self.register_buffer(name, torch.full((self.task.classes,), 1 / self.task.classes))

    def stages(self) -> list[Stage]:
        adapt = Stage("adapt", self.adapt, 1 - self.source_share, refresh=self.estimate, refreshes=self.estimates)
        return [self.source_stage(self.source_share), adapt]

    def estimate(self) -> None:
        self.shares.copy_(estimate_shares(self.survey_target().logits.softmax(1), self.sure))

    def adapt(self, batch: Batch) -> Losses:
        weak, strong = batch.view_target()
        if self.hard:
            mixed, weak = self.both(self, torch.cat([batch.source, strong]), weak)
            source, strong = mixed.chunk(2)
        else:
            source, mixed = self.both(self, batch.source, torch.cat([weak, strong]))
            weak, strong = mixed.chunk(2)
        probabilities = weak.detach().float().softmax(1)
        self.predicted.lerp_(gather(probabilities).mean(0), 0.1)
        aligned = probabilities * (self.shares / self.predicted).clamp_max(self.cap)
        confidence, labels = (aligned / aligned.sum(1, keepdim=True)).max(1)
        consistency = (cross_entropy(strong.float(), labels, reduction="none") * (confidence >= self.threshold)).mean()
        task = self.task.loss(source, batch.labels)
        mean = weak.float().softmax(1).mean(0)
        extra = self.sharpen * entropy(weak).mean() + self.spread * (mean * ((mean + 1e-6) / (self.shares + 1e-4)).log()).sum()
        self.update(task + self.weight * (self.progress * 4).clamp_max(1) * (consistency + extra), "encoder", "head")
        return {"task": task, "consistency": consistency}

    def summary(self) -> dict[str, Any]:
        return {name: [round(share, 2) for share in self.get_buffer(name).tolist()] for name in ("shares", "predicted")}
