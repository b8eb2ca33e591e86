"""The baseline for a user with a few target labels."""

from uda_lightning.data.views import Batch
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.errors import UdaError


class Finetune(Method):
    """Train on the source, then on `shots` target images per class, with the source replayed against forgetting."""

    def __init__(self, setup: Setup, shots: int, weight: float, source_share: float) -> None:
        super().__init__(setup)
        if shots < 1:
            raise UdaError("method.shots is the number of target labels per class: give at least 1.")
        self.shots, self.weight, self.source_share = shots, weight, source_share

    def stages(self) -> list[Stage]:
        return [self.source_stage(self.source_share), Stage("finetune", self.adapt, 1 - self.source_share)]

    def adapt(self, batch: Batch) -> Losses:
        images, labels = batch.view_supervised()
        source, target = self.both(self.head, *self.both(self.encoder, batch.source, images))
        task, supervised = self.task.loss(source, batch.labels), self.task.loss(target, labels)
        self.update(task + self.weight * supervised, "encoder", "head")
        return {"task": task, "supervised": supervised}
