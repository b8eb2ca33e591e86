"""Cycle-consistent adversarial domain adaptation (Hoffman et al., 2018)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import l1_loss

from uda_lightning.data.views import Batch
from uda_lightning.engine.distributed import average
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.losses.adversarial import as_source, domain_loss
from uda_lightning.losses.least_squares import as_real, real_or_fake
from uda_lightning.nets.generators import Translator, patch_discriminator

GAN_OPTIMIZER = {"name": "adam", "momentum": 0.5, "weight_decay": 0.0, "schedule": "linear_tail", "warmup": 0.0}


class CyCADA(Method):
    """Learn to redraw source images in the target's style, train on those, then align what still differs."""

    tasks = ("classification", "segmentation")
    needs_images = True
    encoder_updates: Tensor

    def __init__(
        self,
        setup: Setup,
        weight: float,
        cycle_weight: float,
        semantic_weight: float,
        feature_weight: float,
        gate: float,
        width: int,
        blocks: int,
        skip: bool,
        hidden: int,
        on_logits: bool,
        translator_lr: float,
        feature_rate: float,
        shares: Mapping[str, float],
    ) -> None:
        super().__init__(setup)
        self.weight, self.cycle_weight, self.semantic_weight = weight, cycle_weight, semantic_weight
        self.feature_weight, self.gate, self.on_logits = feature_weight, gate, on_logits
        self.translator_lr, self.feature_rate, self.shares = translator_lr, feature_rate, shares
        channels = setup.backbone.channels
        self.to_target, self.to_source = (Translator(channels, width, blocks, skip) for _ in range(2))
        self.source_critic, self.target_critic = (patch_discriminator(channels, width) for _ in range(2))
        self.discriminator = self.task.discriminator(self.task.classes if on_logits else self.encoder.width, hidden)
        self.register_buffer("encoder_updates", torch.zeros((), dtype=torch.long))

    def stages(self) -> list[Stage]:
        gan = GAN_OPTIMIZER | {"lr": self.translator_lr}
        rates = dict.fromkeys(("encoder", "head", "discriminator"), self.feature_rate)
        return [
            self.source_stage(self.shares["source"]),
            Stage("pixels", self.fit_translators, self.shares["pixels"], frozen=("encoder", "head"), optimizer=gan),
            Stage("task", self.fit_translated, self.shares["task"]),
            # A closed gate must skip the optimizer too, or momentum would go on moving the encoder.
            Stage("features", self.align_features, self.shares["features"], rates=rates, capturable=False),
        ]

    def translate(self, translator: nn.Module, images: Tensor) -> Tensor:
        return self.views.preprocess.normalize(translator(images))

    def fit_translators(self, batch: Batch) -> Losses:
        source, target = batch.source, batch.target
        fake_target, fake_source = self.translate(self.to_target, source), self.translate(self.to_source, target)
        gan = as_real(self.target_critic(fake_target)) + as_real(self.source_critic(fake_source))
        cycle = l1_loss(self.translate(self.to_source, fake_target), source)
        cycle = cycle + l1_loss(self.translate(self.to_target, fake_source), target)
        losses = {"pixel_gan": gan, "cycle": cycle}
        loss = self.weight * gan + self.cycle_weight * cycle
        if self.semantic_weight:
            with torch.no_grad():
                guesses = self(target).argmax(1)
            semantic = self.task.loss(self(fake_target), batch.labels) + self.task.loss(self(fake_source), guesses)
            losses["semantic"], loss = semantic, loss + self.semantic_weight * semantic
        self.update(loss, "to_target", "to_source")

        critics = real_or_fake(self.source_critic(source), self.source_critic(fake_source.detach()))
        critics = critics + real_or_fake(self.target_critic(target), self.target_critic(fake_target.detach()))
        self.update(critics, "source_critic", "target_critic")
        return losses | {"critics": critics}

    @torch.no_grad()
    def translated(self, batch: Batch) -> Tensor:
        return self.translate(self.to_target, batch.source)

    def fit_translated(self, batch: Batch) -> Losses:
        task = self.task.loss(self(self.translated(batch)), batch.labels)
        self.update(task, "encoder", "head")
        return {"task": task}

    def align_features(self, batch: Batch) -> Losses:
        features = self.both(self.encoder, self.translated(batch), batch.target)
        logits = self.both(self.head, *features)
        source, target = logits if self.on_logits else features
        on_source, on_target = self.discriminator(source.detach()), self.discriminator(target.detach())
        domain = domain_loss(on_source, on_target)
        self.update(domain, "discriminator")

        accuracy = ((on_source > 0).float().mean() + (on_target <= 0).float().mean()) / 2
        average([accuracy])  # every rank must take the same branch
        task, confusion = self.task.loss(logits[0], batch.labels), as_source(self.discriminator(target))
        if accuracy > self.gate:
            self.update(task + self.feature_weight * confusion, "encoder", "head")
            self.encoder_updates += 1
        return {"task": task, "domain": domain, "confusion": confusion, "discriminator_accuracy": accuracy}

    def pictures(self, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        def round_trip(images: Tensor, there: nn.Module, back: nn.Module) -> Tensor:
            translated = self.translate(there, images)
            return torch.cat([images, translated, self.translate(back, translated)])

        if self.stage_at(self.steps_done - 1)[0].name != "pixels":
            return {}
        return {
            "source_to_target": round_trip(source, self.to_target, self.to_source),
            "target_to_source": round_trip(target, self.to_source, self.to_target),
        }

    def summary(self) -> dict[str, Any]:
        updates = int(self.encoder_updates)
        never_opened = (
            f"This run is not adapted in feature space: the discriminator's accuracy never passed method.gate="
            f"{self.gate}, so that stage made 0 encoder updates. Lower method.gate, or train for more steps."
        )
        steps = len(self.schedule[-1][1])
        return {"encoder_updates": updates, "feature_steps": steps, "warnings": [] if updates else [never_opened]}
