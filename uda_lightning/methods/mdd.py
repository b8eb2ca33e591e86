"""Margin disparity discrepancy (Zhang et al., 2019)."""

from uda_lightning.data.views import Batch
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses
from uda_lightning.losses.adversarial import ramp, reverse_gradient
from uda_lightning.losses.conditional import margin_disparity
from uda_lightning.nets.layers import mlp


class MDD(Method):
    """A rival head tries to agree with the main one on the source and differ on the target. The encoder prevents it."""

    def __init__(self, setup: Setup, weight: float, margin: float, hidden: int | None) -> None:
        super().__init__(setup)
        self.weight, self.margin = weight, margin
        self.rival = mlp(self.encoder.width, hidden, self.task.classes) if hidden else self.new_head()

    def adapt(self, batch: Batch) -> Losses:
        source, target = self.passes(batch)
        task = self.task.loss(source.logits, batch.labels)
        strength = self.weight * ramp(self.progress)
        rival = self.both(self.rival, *(reverse_gradient(side.features, strength) for side in (source, target)))
        disparity = margin_disparity(source.logits, rival[0], target.logits, rival[1], self.margin)
        self.update(task + disparity, "encoder", "head", "rival")
        return {"task": task, "disparity": disparity}
