"""Maximum classifier discrepancy (Saito et al., 2018)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from uda_lightning.data.views import Batch
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses
from uda_lightning.losses.discrepancy import l1_discrepancy
from uda_lightning.nets.layers import Ensemble


class MCD(Method):
    """Two heads learn to disagree on the target, and the encoder learns to make them agree."""

    tasks = ("classification", "segmentation")
    head: Ensemble

    def __init__(self, setup: Setup, weight: float, generator_updates: int) -> None:
        super().__init__(setup)
        self.weight, self.generator_updates = weight, generator_updates
        self.head = Ensemble([self.head, self.new_head()])

    def discrepancy(self, first: Tensor, second: Tensor) -> Tensor:
        return l1_discrepancy(first, second)

    def source_loss(self, logits: Sequence[Tensor], labels: Tensor) -> Tensor:
        return self.task.loss(logits[0], labels) + self.task.loss(logits[1], labels)

    def adapt(self, batch: Batch) -> Losses:
        # A: learn the source.
        task = self.source_loss(self.source_logits(batch), batch.labels)
        self.update(task, "encoder", "head")

        # B: the heads disagree on the target as much as the source allows.
        with torch.no_grad():
            features = self.both(self.encoder, batch.source, batch.target)
        source, target = zip(*(self.both(head, *features) for head in self.head), strict=True)
        self.update(self.source_loss(source, batch.labels) - self.weight * self.discrepancy(*target), "head")

        # C: the encoder moves the target to where they agree.
        discrepancy = torch.zeros_like(task)
        for _ in range(self.generator_updates):
            discrepancy = self.discrepancy(*self.target_logits(batch))
            self.update(self.weight * discrepancy, "encoder")
        return {"task": task, "discrepancy": discrepancy}

    def source_logits(self, batch: Batch) -> list[Tensor]:
        if self.given.batch_norm == "joint":
            return self.joint_logits(batch, 0)
        with self.on_source(self):
            features = self.encoder(batch.source)
            return [head(features) for head in self.head]

    def target_logits(self, batch: Batch) -> list[Tensor]:
        if self.given.batch_norm == "joint":
            return self.joint_logits(batch, 1)
        features = self.encoder(batch.target)
        return [head(features) for head in self.head]

    def joint_logits(self, batch: Batch, side: int) -> list[Tensor]:
        features = self.both(self.encoder, batch.source, batch.target)
        return [self.both(head, *features)[side] for head in self.head]
