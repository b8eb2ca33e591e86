"""Adversarial adaptation in the output space (Tsai et al., 2018), at a single level."""

from itertools import pairwise

from torch import nn

from uda_lightning.data.views import Batch
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.losses.adversarial import as_source, domain_loss
from uda_lightning.tasks.segmentation import upsample


def patch_discriminator(classes: int, hidden: int) -> nn.Module:
    """The paper's 4x4 convolutions of stride 2. It has five on full-size maps; three cover as much at a quarter."""
    layers = [
        layer
        for inputs, outputs in pairwise([classes, hidden, 2 * hidden, 1])
        for layer in (nn.Conv2d(inputs, outputs, 4, 2, 1), nn.LeakyReLU(0.2))
    ]
    return nn.Sequential(*layers[:-1])


class AdaptSegNet(Method):
    """Scenes of both domains have the same layout, so the target's predictions should pass for the source's."""

    tasks = ("segmentation",)

    def __init__(self, setup: Setup, weight: float, hidden: int, discriminator_rate: float) -> None:
        super().__init__(setup)
        self.weight, self.discriminator_rate = weight, discriminator_rate
        self.discriminator = patch_discriminator(self.task.classes, hidden)

    def stages(self) -> list[Stage]:
        return [Stage("adapt", self.adapt, rates={"discriminator": self.discriminator_rate})]

    def adapt(self, batch: Batch) -> Losses:
        source, target = (side.logits for side in self.passes(batch))
        task = self.task.loss(source, batch.labels)
        size = [max(8, side // 4) for side in batch.labels.shape[1:]]
        source, target = (upsample(logits.float(), size).softmax(1) for logits in (source, target))
        confusion = as_source(self.discriminator(target))
        self.update(task + self.weight * confusion, "encoder", "head")

        domain = domain_loss(self.discriminator(source.detach()), self.discriminator(target.detach()))
        self.update(domain, "discriminator")
        return {"task": task, "confusion": confusion, "domain": domain}
