"""Conditional domain-adversarial networks (Long et al., 2018)."""

import torch

from uda_lightning.data.views import Batch
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses
from uda_lightning.losses.adversarial import ramp, reverse_gradient
from uda_lightning.losses.conditional import certainty, weighted_domain_loss
from uda_lightning.nets.multilinear import Multilinear


class CDAN(Method):
    """DANN whose discriminator sees features together with predictions, so that it can compare like with like."""

    def __init__(self, setup: Setup, weight: float, hidden: int, entropy_weights: bool, widest: int) -> None:
        super().__init__(setup)
        self.weight, self.entropy_weights = weight, entropy_weights
        self.condition = Multilinear(self.encoder.width, self.task.classes, widest)
        self.discriminator = self.task.discriminator(self.condition.width, hidden)

    def adapt(self, batch: Batch) -> Losses:
        source, target = self.passes(batch)
        task = self.task.loss(source.logits, batch.labels)
        features, logits = torch.cat([source.features, target.features]), torch.cat([source.logits, target.logits])
        features = reverse_gradient(features, self.weight * ramp(self.progress))
        verdicts = self.discriminator(self.condition(features, logits.detach().softmax(1)))
        weights = certainty(logits) if self.entropy_weights else logits.new_ones(len(logits))
        domain = weighted_domain_loss(*verdicts.chunk(2), *weights.chunk(2))
        self.update(task + domain, "encoder", "head", "discriminator")
        return {"task": task, "domain": domain}
