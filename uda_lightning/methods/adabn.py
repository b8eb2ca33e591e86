"""Adaptive batch normalisation (Li et al., 2016)."""

from typing import ClassVar

from uda_lightning.data.views import Batch
from uda_lightning.engine.inference import evaluating
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.errors import InvalidCombination
from uda_lightning.nets.normalization import STATISTICS, batch_norms


class AdaBN(Method):
    """Train on the source, then replace every BatchNorm mean and variance by the target's. No weight changes."""

    tasks: ClassVar[tuple[str, ...]] = ("classification", "segmentation")

    def __init__(self, setup: Setup, source_share: float, statistics_share: float) -> None:
        super().__init__(setup)
        if not batch_norms(self):
            raise InvalidCombination(
                "AdaBN needs a network with BatchNorm layers. Use a backbone such as compact or resnet18."
            )
        if setup.batch_norm != "separate":
            raise InvalidCombination("AdaBN is separate statistics for each domain. Leave method.batch_norm=separate.")
        self.source_share, self.statistics_share = source_share, statistics_share

    def stages(self) -> list[Stage]:
        # BatchNorm reads its count of batches on the host to form a cumulative average.
        statistics = Stage("statistics", self.measure, self.statistics_share, begin=self.forget, capturable=False)
        return [self.source_stage(self.source_share), statistics]

    def forget(self) -> None:
        """Set the source's statistics aside, for scoring source images, and start anew."""
        for layer in batch_norms(self):
            for name in STATISTICS:
                layer.get_buffer(f"source_{name}").copy_(layer.get_buffer(name))
            layer.reset_running_stats()

    def measure(self, batch: Batch) -> Losses:
        """Average in one shuffled batch, as prediction will see it: no augmentation and no dropout."""
        momenta = {layer: layer.momentum for layer in batch_norms(self)}
        with evaluating(self):
            for layer in momenta:
                layer.training, layer.momentum = True, None
            self(self.views.plain(batch.stored["target"]))
        for layer, momentum in momenta.items():
            layer.momentum = momentum
        return {}
