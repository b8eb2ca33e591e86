"""Sliced Wasserstein discrepancy (Lee et al., 2019)."""

from torch import Tensor

from uda_lightning.engine.distributed import gather
from uda_lightning.engine.setup import Setup
from uda_lightning.losses.discrepancy import sliced_wasserstein
from uda_lightning.methods.mcd import MCD


class SWD(MCD):
    """MCD, with the distance between the two heads' sets of outputs as its discrepancy."""

    def __init__(self, setup: Setup, weight: float, generator_updates: int, projections: int, logits: bool) -> None:
        super().__init__(setup, weight, generator_updates)
        self.projections, self.on_logits = projections, logits

    def discrepancy(self, first: Tensor, second: Tensor) -> Tensor:
        if not self.on_logits:
            first, second = first.float().softmax(1), second.float().softmax(1)
        return sliced_wasserstein(gather(first), gather(second), self.projections)
