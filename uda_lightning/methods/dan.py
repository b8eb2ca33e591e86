"""Deep adaptation networks (Long et al., 2015)."""

from torch import Tensor

from uda_lightning.losses.mmd import multi_kernel_mmd
from uda_lightning.methods.matching import LayerMatching


class DAN(LayerMatching):
    """Match the distributions of several layers, each by a multi-kernel MMD."""

    def distance(self, source: Tensor, target: Tensor) -> Tensor:
        return multi_kernel_mmd(source, target)
