"""Adversarial discriminative domain adaptation (Tzeng et al., 2017)."""

from copy import deepcopy

import torch

from uda_lightning.data.views import Batch
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.losses.adversarial import as_source, domain_loss


class ADDA(Method):
    """Train on the source and freeze a copy. Then train the encoder until its target features pass for the copy's."""

    def __init__(
        self,
        setup: Setup,
        weight: float,
        hidden: int,
        source_share: float,
        encoder_rate: float,
        discriminator_rate: float,
    ) -> None:
        super().__init__(setup)
        self.weight, self.source_share = weight, source_share
        self.rates = {"encoder": encoder_rate, "discriminator": discriminator_rate}
        self.source_encoder = deepcopy(self.encoder).requires_grad_(False)
        self.discriminator = self.task.discriminator(self.encoder.width, hidden)

    def stages(self) -> list[Stage]:
        return [self.source_stage(self.source_share), self.adversarial_stage(1 - self.source_share)]

    def adversarial_stage(self, share: float) -> Stage:
        return Stage(
            "adversarial",
            self.adapt,
            share,
            frozen=("source_encoder", "head"),
            optimizer={"momentum": 0.5, "weight_decay": 0.0},
            rates=self.rates,
            begin=self.copy_encoder,
        )

    def copy_encoder(self) -> None:
        self.source_encoder.load_state_dict(self.encoder.state_dict())

    def adapt(self, batch: Batch) -> Losses:
        source, target = self.source_encoder(batch.source), self.encoder(batch.target)
        domain = domain_loss(*self.discriminator(torch.cat([source, target.detach()])).chunk(2))
        self.update(domain, "discriminator")
        confusion = as_source(self.discriminator(target))
        self.update(self.weight * confusion, "encoder")
        return {"domain": domain, "confusion": confusion}
