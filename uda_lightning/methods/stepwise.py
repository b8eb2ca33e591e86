"""Step-by-step domain adaptation (Xu, Li and Guo). The retraining stage is our reconstruction: see the docs."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus

from uda_lightning.data.views import Batch
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.errors import UdaError, unknown
from uda_lightning.losses.conditional import weighted_domain_loss, weighted_mean
from uda_lightning.methods.adda import ADDA
from uda_lightning.nets.snapshots import Snapshots

OPPONENTS = ("source_target", "easy_hard")


class Stepwise(ADDA):
    """ADDA; then its confident, "easy" target images retrain a second model, which labels the other, "hard" ones."""

    splits_easy_and_hard = True
    easy: Tensor
    is_split: Tensor

    def __init__(
        self,
        setup: Setup,
        weight: float,
        thresholds: list[float],
        opponents: str,
        retrain_share: float,
        retrain_rate: float,
        **adda: Any,
    ) -> None:
        if opponents not in OPPONENTS:
            raise unknown("method.opponents", opponents, OPPONENTS)
        if not (isinstance(thresholds, list) and len(thresholds) == 2 and all(0 <= one <= 1 for one in thresholds)):
            raise UdaError(f"method.thresholds is two probabilities, such as [0.99,0.97]; got {thresholds}.")
        super().__init__(setup, weight=1.0, **adda)
        self.retrain_weight, (self.confidence, self.gap), self.opponents = weight, thresholds, opponents
        self.retrain_share, self.retrain_rate = retrain_share, retrain_rate
        self.adda_encoder, self.adda_head = (deepcopy(net).requires_grad_(False) for net in (self.encoder, self.head))
        sizes = sum(setup.facts.source_counts), setup.facts.target_size
        self.after = Snapshots(("source", "adversarial", "retrain"), *sizes, self.encoder.width)
        self.register_buffer("easy", torch.zeros(setup.facts.target_size, dtype=torch.bool))
        self.register_buffer("is_split", torch.zeros((), dtype=torch.bool))

    def stages(self) -> list[Stage]:
        source, adversarial = super().stages()
        retrain = Stage(
            "retrain",
            self.retrain,
            self.retrain_share,
            frozen=("source_encoder", "source_head", "adda_encoder", "adda_head"),
            optimizer=adversarial.optimizer,
            rates=self.rates | {"encoder": self.retrain_rate, "head": self.retrain_rate},
            begin=self.split,
            end=self.record_retrained,
        )
        return [source, replace(adversarial, refresh=self.record_source), retrain]

    def is_easy(self, logits: Tensor) -> Tensor:
        first, second = logits.float().softmax(1).topk(2).values.unbind(1)
        return (first > self.confidence) & (first - second > self.gap)

    def split(self) -> None:
        self.easy.copy_(self.is_easy(self.record("adversarial")))
        self.adda_encoder.load_state_dict(self.encoder.state_dict())
        self.adda_head.load_state_dict(self.head.state_dict())
        self.is_split.fill_(True)

    def retrain(self, batch: Batch) -> Losses:
        easy, labels = self.easy[batch.target_index], self.after.predictions("adversarial")[batch.target_index]
        features = self.encoder(batch.target)
        pseudo = weighted_mean(cross_entropy(self.head(features).float(), labels, reduction="none"), easy)
        losses = self.contest_within(features, easy) if self.opponents == "easy_hard" else self.contest(batch, features)
        self.update(pseudo + self.retrain_weight * losses["confusion"], "encoder", "head")
        return losses | {"pseudo": pseudo}

    def contest_within(self, features: Tensor, easy: Tensor) -> Losses:
        """`contest`, with the easy images in the source's place and the hard ones in the target's."""
        judged = self.judged(features)
        verdicts = self.discriminator(judged.detach())
        domain = weighted_domain_loss(verdicts, verdicts, easy, ~easy)
        self.update(domain, "discriminator")
        as_easy = softplus(-self.discriminator(judged).float()).flatten()
        return {"domain": domain, "confusion": weighted_mean(as_easy, ~easy)}

    # The delivered model is both networks: ADDA's answer stands wherever it is easy.

    def embed(self, images: Tensor) -> Tensor:
        features = self.encoder(images)
        return torch.cat([torch.where(self.is_split, self.adda_encoder(images), features), features], 1)

    def classify(self, features: Tensor) -> Tensor:
        width = self.encoder.width
        before, after = self.adda_head(features[:, :width]), self.head(features[:, width:])
        return torch.where(self.is_split & self.is_easy(before)[:, None], before, after)

    # What report/easy_hard.py scores and draws

    def latest(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.encoder(images)
        return features, self.head(features)

    def record(self, stage: str) -> Tensor:
        features, logits = self.survey_target(self.latest)
        self.after.keep_target(stage, features, logits)
        return logits

    def record_source(self) -> None:
        source, _ = self.survey_source(len(self.after.source_features))
        self.after.source_features.copy_(source.features[:, : self.encoder.width])
        self.record("source")

    def record_retrained(self) -> None:
        self.record("retrain")

    def summary(self) -> dict[str, Any]:
        if self.easy.any() or not self.is_split:
            return {}
        return {"warnings": ["No target image was easy, so none was retrained on. Lower method.thresholds."]}
