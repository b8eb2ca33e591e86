"""Neighbourhood self-training: our own method for strong pretrained features."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from uda_lightning.data.views import Batch
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.errors import UdaError
from uda_lightning.losses.neighbourhoods import Labeller


class Neighbours(Method):
    """Train on the source, label the whole target from its neighbour graph and class centres, and learn the labels."""

    pseudo_labels: Tensor
    confidence: Tensor
    relabelled: Tensor

    def __init__(
        self,
        setup: Setup,
        weight: float,
        source_share: float,
        rate: float,
        neighbours: int,
        rounds: int,
        anchor: float,
        prior_images: float,
        temperature: float,
    ) -> None:
        if min(neighbours, rounds, prior_images, temperature) <= 0:
            raise UdaError("method.neighbours, rounds, prior_images and temperature must be above zero.")
        super().__init__(setup)
        self.weight, self.source_share, self.rate = weight, source_share, rate
        self.labeller = Labeller(
            neighbours=neighbours, rounds=rounds, anchor=anchor, prior_images=prior_images, temperature=temperature
        )
        self.register_buffer("pseudo_labels", torch.zeros(setup.facts.target_size, dtype=torch.long))
        self.register_buffer("confidence", torch.zeros(setup.facts.target_size))
        self.register_buffer("relabelled", torch.zeros(()))

    def stages(self) -> list[Stage]:
        # BatchNorm keeps the source's statistics: the target's own would confuse its class shares with its style.
        networks = ("encoder", "head")
        rates = dict.fromkeys(networks, self.rate)
        adapt = Stage("adapt", self.adapt, 1 - self.source_share, frozen=networks, rates=rates, begin=self.label_target)
        return [self.source_stage(self.source_share), adapt]

    def label_target(self) -> None:
        (source, labels), target = self.survey_source(), self.survey_target()
        confidence, pseudo_labels = self.labeller(source.features, labels, target.features, target.logits).max(1)
        self.confidence.copy_(confidence)
        self.pseudo_labels.copy_(pseudo_labels)
        self.relabelled.copy_((pseudo_labels != target.logits.argmax(1)).float().mean())

    def adapt(self, batch: Batch) -> Losses:
        source, target = self(torch.cat([batch.source, batch.target])).float().chunk(2)
        task = self.task.loss(source, batch.labels)
        errors = cross_entropy(target, self.pseudo_labels[batch.target_index], reduction="none")
        pseudo = (self.confidence[batch.target_index] * errors).mean()
        self.update(task + self.weight * pseudo, "encoder", "head")
        return {"task": task, "pseudo": pseudo}

    def summary(self) -> dict[str, Any]:
        shares = torch.bincount(self.pseudo_labels, minlength=self.task.classes) / len(self.pseudo_labels)
        return {"relabelled_share": self.relabelled.item(), "target_class_shares": shares.tolist()}
