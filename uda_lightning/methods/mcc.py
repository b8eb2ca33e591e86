"""Minimum class confusion (Jin et al., 2020)."""

from uda_lightning.data.views import Batch
from uda_lightning.engine.distributed import gather
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses
from uda_lightning.losses.class_confusion import class_confusion
from uda_lightning.losses.consistency import cosine_ramp


class MCC(Method):
    """No two classes may share the probability of the same target images."""

    def __init__(self, setup: Setup, weight: float, warmup: float, temperature: float) -> None:
        super().__init__(setup)
        self.weight, self.warmup, self.temperature = weight, warmup, temperature

    def adapt(self, batch: Batch) -> Losses:
        source, target = self.passes(batch)
        task = self.task.loss(source.logits, batch.labels)
        confusion = class_confusion(gather(target.logits.float()), self.temperature)
        self.update(task + self.weight * cosine_ramp(self.progress, self.warmup) * confusion, "encoder", "head")
        return {"task": task, "confusion": confusion}
