"""Central moment discrepancy (Zellinger et al., 2017)."""

from collections.abc import Sequence

from torch import Tensor, nn

from uda_lightning.engine.method import Pass
from uda_lightning.engine.setup import Setup
from uda_lightning.losses.moments import central_moment_discrepancy
from uda_lightning.methods.matching import Matching
from uda_lightning.nets.backbone import Encoder


class CMD(Matching):
    """Match the first central moments of each unit of a sigmoid layer, which bounds them."""

    def __init__(self, setup: Setup, weight: float, ramp: Sequence[float], hidden: int, moments: int) -> None:
        super().__init__(setup, weight, ramp)
        self.moments = moments
        self.encoder = Encoder(self.encoder, nn.Linear(self.encoder.width, hidden), nn.Sigmoid(), width=hidden)
        self.head = self.new_head()

    def penalty(self, source: Pass, target: Pass) -> Tensor:
        return central_moment_discrepancy(source.features, target.features, self.moments)
