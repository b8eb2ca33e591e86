"""Open-set domain adaptation by backpropagation (Saito et al., 2018)."""

from uda_lightning.data.views import Batch
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses
from uda_lightning.errors import InvalidCombination, UdaError
from uda_lightning.losses.adversarial import reverse_gradient
from uda_lightning.losses.conditional import unknown_boundary


class OSBP(Method):
    """The head holds each target image's chance of "unknown" at a boundary, and the encoder pushes it to one side."""

    needs_open_set = True

    def __init__(self, setup: Setup, weight: float, boundary: float) -> None:
        if not setup.facts.open_set:
            raise InvalidCombination(
                "method=osbp needs a target with classes that the source lacks, and this data has none. Use open-set "
                "data, such as data=office31_open or data=usps_mnist_open, or another method."
            )
        if not 0 < boundary < 1:
            raise UdaError(f"method.boundary is a probability between 0 and 1, such as 0.5; got {boundary}.")
        super().__init__(setup)
        self.weight, self.boundary = weight, boundary

    def adapt(self, batch: Batch) -> Losses:
        features = self.both(self.encoder, batch.source, batch.target)
        task = self.task.loss(self.both(self.head, *features)[0], batch.labels)
        # A second pass: in a single one, joint BatchNorm would send part of the task's gradient through the reversal.
        target = self.both(self.head, *(reverse_gradient(side) for side in features))[1]
        boundary = unknown_boundary(target, self.boundary)
        self.update(task + self.weight * boundary, "encoder", "head")
        return {"task": task, "boundary": boundary}
