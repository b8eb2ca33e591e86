"""Adversarial discriminative domain adaptation (Tzeng et al., 2017)."""

from copy import deepcopy

import torch
from torch import Tensor, nn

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
        logits: bool = False,
    ) -> None:
        super().__init__(setup)
        self.weight, self.source_share, self.on_logits = weight, source_share, logits
        self.rates = {"encoder": encoder_rate, "head": encoder_rate, "discriminator": discriminator_rate}
        self.source_encoder = deepcopy(self.encoder).requires_grad_(False)
        self.source_head = deepcopy(self.head).requires_grad_(False) if logits else nn.Identity()
        self.discriminator = self.task.discriminator(self.task.classes if logits else self.encoder.width, hidden)

    def stages(self) -> list[Stage]:
        return [self.source_stage(self.source_share), self.adversarial_stage(1 - self.source_share)]

    def adversarial_stage(self, share: float) -> Stage:
        return Stage(
            "adversarial",
            self.adapt,
            share,
            frozen=("source_encoder", "source_head", "head"),
            optimizer={"momentum": 0.5, "weight_decay": 0.0},
            rates=self.rates,
            begin=self.copy_source_model,
        )

    def copy_source_model(self) -> None:
        self.source_encoder.load_state_dict(self.encoder.state_dict())
        if self.on_logits:
            self.source_head.load_state_dict(self.head.state_dict())

    def adapt(self, batch: Batch) -> Losses:
        losses = self.contest(batch, self.encoder(batch.target))
        # The head has a gradient only if the discriminator sees logits.
        self.update(self.weight * losses["confusion"], "encoder", "head")
        return losses

    def contest(self, batch: Batch, features: Tensor) -> Losses:
        """Update the discriminator. `confusion` is then how far the target's features are from fooling it."""
        source, target = self.source_head(self.source_encoder(batch.source)), self.judged(features)
        domain = domain_loss(*self.discriminator(torch.cat([source, target.detach()])).chunk(2))
        self.update(domain, "discriminator")
        return {"domain": domain, "confusion": as_source(self.discriminator(target))}

    def judged(self, features: Tensor) -> Tensor:
        return self.head(features) if self.on_logits else features
