"""Deep transfer metric learning (Hu et al., 2015)."""

import torch
from torch import Tensor, nn

from uda_lightning.data.views import Batch
from uda_lightning.engine.distributed import gather
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.losses.mmd import linear_mmd
from uda_lightning.losses.scatter import neighbour_scatter
from uda_lightning.nets.exemplars import Exemplars


class DTML(Method):
    """Learn an embedding with compact, separate classes and equal domain means. Predict the nearest source image.

    The paper starts from ready-made features, so a source stage makes some. The head serves only that stage.
    """

    def __init__(
        self,
        setup: Setup,
        weight: float,
        separation: float,
        same_class: int,
        other_class: int,
        hidden: int,
        exemplars: int,
        source_share: float,
        encoder_rate: float,
    ) -> None:
        super().__init__(setup)
        self.weight, self.separation, self.source_share = weight, separation, source_share
        self.neighbours, self.rates = (same_class, other_class), {"encoder": encoder_rate}
        self.metric = nn.Sequential(nn.Linear(self.encoder.width, hidden), nn.Tanh())
        self.exemplars = Exemplars(self.task.classes, exemplars, hidden)

    def stages(self) -> list[Stage]:
        share, remember = 1 - self.source_share, self.remember_source
        metric = Stage("metric", self.adapt, share, rates=self.rates, refresh=remember, refreshes=5, end=remember)
        return [self.source_stage(self.source_share), metric]

    def adapt(self, batch: Batch) -> Losses:
        source, target = (gather(self.metric(side)) for side in self.both(self.encoder, batch.source, batch.target))
        within, between = neighbour_scatter(source, gather(batch.labels), *self.neighbours)
        penalty = linear_mmd(source, target)
        self.update((within - self.separation * between + self.weight * penalty) / source.shape[1], "encoder", "metric")
        return {"within": within, "between": between, "penalty": penalty}

    def remember_source(self) -> None:
        source, labels = self.survey_source(limit=2 * self.exemplars.points.shape[:2].numel())
        self.exemplars.remember(self.metric(source.features), labels)

    def classify(self, features: Tensor) -> Tensor:
        return torch.where(self.exemplars.filled, self.exemplars(self.metric(features)), self.head(features))
