"""Supervised training on the target: the ceiling for adaptation."""

from uda_lightning.data.views import Batch
from uda_lightning.engine.method import Method
from uda_lightning.engine.stages import Losses


class TargetOnly(Method):
    tasks = ("classification", "segmentation")
    shots = "all"

    def adapt(self, batch: Batch) -> Losses:
        images, labels = batch.view_supervised()
        task = self.task.loss(self(images), labels)
        self.update(task, "encoder", "head")
        return {"task": task}
