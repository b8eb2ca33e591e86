"""Deep domain confusion (Tzeng et al., 2014)."""

from torch import Tensor

from uda_lightning.losses.mmd import linear_mmd
from uda_lightning.methods.matching import LayerMatching


class DDC(LayerMatching):
    """Match the means of the two domains."""

    def distance(self, source: Tensor, target: Tensor) -> Tensor:
        return linear_mmd(source, target)
