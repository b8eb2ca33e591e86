"""Weighted MMD (Yan et al., 2017)."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from uda_lightning.data.splits import UNLABELLED
from uda_lightning.data.views import Batch
from uda_lightning.engine.distributed import gather
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.errors import UdaError
from uda_lightning.losses.mmd import multi_kernel_mmd
from uda_lightning.methods.matching import LayerMatching, gathered


class WDAN(LayerMatching):
    """DAN, with the source's classes reweighted to the shares that they are predicted to have in the target."""

    class_weights: Tensor
    drawn: Tensor  # source images of each class so far; `data.balance` makes these differ from the set's own counts
    pseudo_labels: Tensor

    def __init__(
        self,
        setup: Setup,
        weight: float,
        ramp: Sequence[float],
        layers: Sequence[str],
        pseudo_label_weight: float,
        rounds: int,
        limit: float,
    ) -> None:
        super().__init__(setup, weight, ramp, layers)
        if limit < 1:
            raise UdaError(f"method.limit bounds class weights to [1/limit, limit], so it must be 1 or more: {limit}.")
        self.pseudo_label_weight, self.rounds, self.limit = pseudo_label_weight, rounds, limit
        self.register_buffer("class_weights", torch.ones(self.task.classes))
        self.register_buffer("drawn", torch.zeros(self.task.classes, dtype=torch.long))
        self.register_buffer("pseudo_labels", torch.full((setup.facts.target_size,), UNLABELLED))

    def stages(self) -> list[Stage]:
        return [Stage("adapt", self.adapt, refresh=self.relabel, refreshes=self.rounds)]

    def relabel(self) -> None:
        if not self.drawn.any():  # an untrained model's labels mean nothing
            return
        self.pseudo_labels.copy_(self.survey_target().logits.argmax(1))
        target_shares = self.pseudo_labels.bincount(minlength=self.task.classes) / len(self.pseudo_labels)
        source_shares = self.drawn.clamp_min(1) / self.drawn.sum()
        self.class_weights.copy_((target_shares / source_shares).clamp(1 / self.limit, self.limit))

    def adapt(self, batch: Batch) -> Losses:
        source, target = self.passes(batch)
        task, labels = self.task.loss(source.logits, batch.labels), gather(batch.labels)
        self.drawn.index_add_(0, labels, torch.ones_like(labels))
        weights, pairs = self.class_weights[labels], self.pairs(gathered(source), gathered(target))
        penalty = torch.stack([multi_kernel_mmd(*pair, source_weights=weights) for pair in pairs]).sum()
        guesses = self.pseudo_labels[batch.target_index]
        pseudo = cross_entropy(target.logits.float(), guesses, ignore_index=UNLABELLED, reduction="none").mean()
        self.update(task + self.ramped(self.weight * penalty + self.pseudo_label_weight * pseudo), "encoder", "head")
        return {"task": task, "penalty": penalty, "pseudo_label": pseudo}

    def summary(self) -> dict[str, Any]:
        return {"class_weights": dict(zip(self.given.facts.classes, self.class_weights.tolist(), strict=True))}
