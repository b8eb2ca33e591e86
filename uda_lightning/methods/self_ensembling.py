"""Self-ensembling (French et al., 2018)."""

from typing import Any

import torch
from torch import Tensor

from uda_lightning.data.views import Batch
from uda_lightning.engine.distributed import gather
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses
from uda_lightning.losses.consistency import class_balance, squared_consistency
from uda_lightning.losses.entropy import mean_prediction
from uda_lightning.nets.teacher import Teacher


class SelfEnsembling(Method):
    """The student learns to agree with its own moving average, where that is confident. The user gets the average."""

    tasks = ("classification", "segmentation")
    confident_total: Tensor

    def __init__(self, setup: Setup, weight: float, balance_weight: float, threshold: float, decay: float) -> None:
        super().__init__(setup)
        self.weight, self.balance_weight, self.threshold, self.decay = weight, balance_weight, threshold, decay
        self.teacher = Teacher(self.encoder, self.head)
        self.register_buffer("confident_total", torch.zeros(()))

    def adapt(self, batch: Batch) -> Losses:
        for_teacher, for_student = batch.view_target("target", "strong")
        taught = self.teacher(for_teacher).float().softmax(1)
        confident = (taught.amax(1) > self.threshold).float()
        source, target = self.both(self.head, *self.both(self.encoder, batch.source, for_student))

        task = self.task.loss(source, batch.labels)
        consistency = squared_consistency(target, taught, confident)
        balance = confident.mean() * class_balance(gather(mean_prediction(target)[None]).mean(0))
        self.update(task + self.weight * (consistency + self.balance_weight * balance), "encoder", "head")
        self.teacher.follow(self.encoder, self.head, self.decay)
        self.confident_total += confident.mean()
        return {"task": task, "consistency": consistency, "balance": balance, "confident": confident.mean()}

    def embed(self, images: Tensor) -> Tensor:
        return self.teacher.encoder(images)

    def classify(self, features: Tensor) -> Tensor:
        return self.teacher.head(features)

    def summary(self) -> dict[str, Any]:
        share = self.confident_total.item() / self.given.steps
        never_confident = (
            f"The teacher's confidence never passed method.threshold={self.threshold}, so the consistency loss was "
            "never used. Lower method.threshold, or train for more steps."
        )
        return {"mean_confident_share": share, "warnings": [] if share else [never_confident]}
