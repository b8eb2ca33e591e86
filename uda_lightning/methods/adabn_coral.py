"""AdaBN followed by linear CORAL (Li et al., 2016; Sun et al., 2016)."""

import torch
from torch import Tensor

from uda_lightning.data.views import Batch
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.losses.moments import recolouring
from uda_lightning.methods.adabn import AdaBN


class AdaBNCORAL(AdaBN):
    """After AdaBN, give the source features the target's covariance, and refit the head on them."""

    tasks = ("classification",)
    matrix: Tensor
    offset: Tensor

    def __init__(
        self, setup: Setup, source_share: float, statistics_share: float, refit_share: float, ridge: float
    ) -> None:
        super().__init__(setup, source_share, statistics_share)
        self.refit_share, self.ridge = refit_share, ridge
        self.register_buffer("matrix", torch.eye(self.encoder.width))
        self.register_buffer("offset", torch.zeros(self.encoder.width))

    def stages(self) -> list[Stage]:
        # In eval mode, switching to the source's statistics reads their count on the host.
        refit = Stage("refit", self.refit, self.refit_share, frozen=("encoder",), begin=self.align, capturable=False)
        return [*super().stages(), refit]

    def align(self) -> None:
        matrix, offset = recolouring(self.survey_source()[0].features, self.survey_target().features, self.ridge)
        self.matrix.copy_(matrix)
        self.offset.copy_(offset)

    def refit(self, batch: Batch) -> Losses:
        with torch.no_grad():
            source, target = self.both(self.encoder, batch.source, self.views.plain(batch.stored["target"]))
            with torch.autocast(source.device.type, enabled=False):
                source = source.float() @ self.matrix + self.offset
        # The target pass only keeps the head's own BatchNorm statistics up to date.
        task = self.task.loss(self.both(self.head, source, target)[0], batch.labels)
        self.update(task, "head")
        return {"task": task}
