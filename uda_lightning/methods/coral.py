"""Deep CORAL (Sun and Saenko, 2016)."""

from torch import Tensor

from uda_lightning.losses.moments import coral
from uda_lightning.methods.matching import LayerMatching


class CORAL(LayerMatching):
    """Match the covariances of the two domains."""

    def distance(self, source: Tensor, target: Tensor) -> Tensor:
        return coral(source, target)
