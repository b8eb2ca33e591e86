"""Two streams with related weights: "Beyond sharing weights" (Rozantsev et al., 2016)."""

import math

import torch

from uda_lightning.data.views import Batch
from uda_lightning.engine.distributed import gather
from uda_lightning.engine.method import Method
from uda_lightning.engine.optimizers import by_lr_scale
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.errors import InvalidCombination, UdaError
from uda_lightning.losses.mmd import multi_kernel_mmd
from uda_lightning.nets.twins import Stream

# Beyond this squared distance the exponential continues along its tangent, so that it cannot overflow.
STEEPEST = 4.0


class TwoStream(Method):
    """The encoder is the target stream. The source stream's weights may differ from it by a scale and a shift."""

    def __init__(self, setup: Setup, weight: float, coupling: float, untied: int | None, source_share: float) -> None:
        super().__init__(setup)
        if setup.batch_norm == "joint":
            raise InvalidCombination("Two streams cannot share a batch. Use method.batch_norm=separate or mixed.")
        if untied is not None and not (isinstance(untied, int) and untied > 0):
            raise UdaError(f"method.untied must be a number of layers, at least 1, or null for all, not {untied}.")
        self.weight, self.coupling, self.source_share = weight, coupling, source_share
        lr_scales = {one: scale for scale, group in by_lr_scale(self.encoder).items() for one in group}
        self.source_stream = Stream(self.encoder, untied, lr_scales)
        if not self.source_stream.twins:
            raise InvalidCombination("method=two_stream needs an encoder with a trainable layer. Use another backbone.")

    def stages(self) -> list[Stage]:
        streams = Stage("streams", self.adapt, 1 - self.source_share, begin=self.copy_encoder)
        return [self.source_stage(self.source_share), streams]

    def copy_encoder(self) -> None:
        self.source_stream.copy_from(self.encoder)

    def adapt(self, batch: Batch) -> Losses:
        with self.on_source(self.encoder):
            source = self.source_stream.through(self.encoder, batch.source)
        target = self.encoder(batch.target)
        task = self.task.loss(self.both(self.head, source, target)[0], batch.labels)
        penalty = multi_kernel_mmd(gather(source), gather(target))
        distances = self.source_stream.distances(self.encoder)
        bounded = distances.clamp_max(STEEPEST)
        drift = (torch.expm1(bounded) + math.exp(STEEPEST) * (distances - bounded)).sum()
        self.update(task + self.weight * penalty + self.coupling * drift, "source_stream", "encoder", "head")
        return {"task": task, "penalty": penalty, "drift": drift}
