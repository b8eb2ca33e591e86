"""Domain-adversarial training (Ganin and Lempitsky, 2015)."""

from uda_lightning.data.views import Batch
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses
from uda_lightning.losses.adversarial import domain_loss, ramp, reverse_gradient


class DANN(Method):
    """A discriminator learns to tell the domains apart, and its reversed gradient makes their features alike."""

    tasks = ("classification", "segmentation")

    def __init__(self, setup: Setup, weight: float, hidden: int) -> None:
        super().__init__(setup)
        self.weight = weight
        self.discriminator = self.task.discriminator(self.encoder.width, hidden)

    def adapt(self, batch: Batch) -> Losses:
        source, target = self.both(self.encoder, batch.source, batch.target)
        task = self.task.loss(self.both(self.head, source, target)[0], batch.labels)
        # The weight sits inside the reversal, so the discriminator learns at full strength from the start.
        strength = self.weight * ramp(self.progress)
        domain = domain_loss(*(self.discriminator(reverse_gradient(side, strength)) for side in (source, target)))
        self.update(task + domain, "encoder", "head", "discriminator")
        return {"task": task, "domain": domain}
