"""Metric-based adversarial discriminative domain adaptation (Laradji and Babanezhad, 2018)."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from uda_lightning.data.views import Batch
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.errors import UdaError
from uda_lightning.losses.metric import centre_magnet, triplet_loss
from uda_lightning.methods.adda import ADDA
from uda_lightning.nets.nearest import NearestNeighbours

# While the source trains, references serve only the validation curve: a few, renewed often.
INTERIM_REFERENCES, RENEWALS = 500, 40


class MADDA(ADDA):
    """ADDA on an embedding learnt from triplets, with each target image also drawn to the nearest source cluster."""

    head: NearestNeighbours
    centres: Tensor

    def __init__(
        self,
        setup: Setup,
        magnet_weight: float,
        magnet_moves_encoder: bool,
        embedding: int,
        references: int,
        neighbours: int,
        **adda: Any,
    ) -> None:
        if not 1 <= neighbours <= references:
            raise UdaError(f"method.neighbours must be from 1 to method.references ({references}); got {neighbours}.")
        super().__init__(setup, logits=False, **adda)
        self.magnet_weight, self.magnet_moves_encoder = magnet_weight, magnet_moves_encoder
        self.head = NearestNeighbours(self.new_head(embedding), embedding, self.task.classes, references, neighbours)
        self.register_buffer("centres", torch.zeros(self.task.classes, embedding))

    def stages(self) -> list[Stage]:
        source, adversarial = super().stages()
        interim = partial(self.remember_source, limit=INTERIM_REFERENCES)
        return [
            replace(source, refresh=interim, refreshes=RENEWALS, end=self.remember_source),
            replace(adversarial, refresh=self.find_centres),
        ]

    def fit_source(self, batch: Batch) -> Losses:
        triplet = triplet_loss(self.embed(batch.source), batch.labels)
        self.update(triplet, "encoder", "head")
        return {"triplet": triplet}

    def remember_source(self, **size: int) -> None:
        source, labels = self.survey_source(**size)
        self.head.remember(source.features, labels)

    def find_centres(self) -> None:
        self.centres.copy_(self.head.centres())

    def adapt(self, batch: Batch) -> Losses:
        features = self.encoder(batch.target)
        losses = self.contest(batch, features)
        embeddings = self.head.project(features if self.magnet_moves_encoder else features.detach())
        magnet = centre_magnet(embeddings, self.centres)
        self.update(self.weight * losses["confusion"] + self.magnet_weight * magnet, "encoder", "head")
        return losses | {"magnet": magnet}

    def embed(self, images: Tensor) -> Tensor:
        return self.head.project(self.encoder(images))

    def classify(self, features: Tensor) -> Tensor:
        return self.head.vote(features)
