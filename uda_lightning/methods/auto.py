"""Our own self-training, which `method=auto` uses for networks that learn their features."""

from typing import Any

import torch
from torch import Tensor

from uda_lightning.data.views import Batch
from uda_lightning.engine.distributed import gather
from uda_lightning.engine.inference import evaluating
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.losses.class_shares import doubt_about_classes, estimate_shares, steer
from uda_lightning.losses.consistency import linear_ramp, masked_cross_entropy
from uda_lightning.nets.teacher import Teacher


class Auto(Method):
    """A strong view of each target image learns the label that a trailing teacher gives a weak view.

    Left alone, such training starves the classes that start badly; pushed towards equal shares, it invents classes
    that the target lacks. So labels are steered towards shares that are estimated from the target, again and again.
    """

    shares: Tensor
    predicted: Tensor
    doubt: Tensor

    def __init__(
        self,
        setup: Setup,
        weight: float,
        source_share: float,
        source_weight: float,
        decay: float,
        temperature: float,
        threshold: float,
        sure: float,
        estimates: int,
    ) -> None:
        super().__init__(setup)
        self.weight, self.source_share, self.source_weight = weight, source_share, source_weight
        self.decay, self.temperature, self.threshold = decay, temperature, threshold
        self.sure, self.estimates = sure, estimates
        self.teacher = Teacher(self.encoder, self.head)
        for name in ("shares", "predicted"):
            self.register_buffer(name, torch.full((self.task.classes,), 1 / self.task.classes))
        self.register_buffer("doubt", torch.ones(()))

    def stages(self) -> list[Stage]:
        adapt = Stage(
            "adapt",
            self.adapt,
            1 - self.source_share,
            optimizer={"warmup": 0.05},
            begin=self.copy_student,
            refresh=self.estimate,
            refreshes=self.estimates,
        )
        return [self.source_stage(self.source_share), adapt]

    def copy_student(self) -> None:
        self.teacher.copy(self.encoder, self.head)

    def estimate(self) -> None:
        probabilities = self.survey_target().logits.softmax(1)
        self.shares.copy_(estimate_shares(probabilities, self.sure))
        self.doubt.copy_(doubt_about_classes(probabilities))

    def adapt(self, batch: Batch) -> Losses:
        weak, strong = batch.view_target()
        with evaluating(self.teacher):
            probabilities = self.teacher(weak).float().softmax(1)
        self.predicted.lerp_(gather(probabilities).mean(0), 0.05)
        steered = steer(probabilities, self.predicted, self.shares)
        # Unsure labels would feed a class that the target lacks, so they wait until such classes have died out.
        trusted = steered.amax(1) >= self.threshold * self.doubt * (1 - linear_ramp(self.progress, 0.4, 0.7))

        source, target = self.both(self, batch.source, strong)
        task = self.task.loss(source, batch.labels)
        consistency = masked_cross_entropy(target, (steered.log() / self.temperature).softmax(1), trusted)
        # The source fades, so that the target's own ways of drawing a class can overrule it.
        fading = 1 + (self.source_weight - 1) * linear_ramp(self.progress, 0, 0.5)
        self.update(fading * task + self.weight * linear_ramp(self.progress, 0, 0.25) * consistency, "encoder", "head")
        self.teacher.follow(self.encoder, self.head, self.decay, statistics=True)
        return {"task": task, "consistency": consistency}

    def summary(self) -> dict[str, Any]:
        return {"target_class_shares": [round(share, 3) for share in self.shares.tolist()]}
