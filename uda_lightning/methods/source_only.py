"""Empirical risk minimisation on the source: the floor that adaptation must beat."""

from uda_lightning.engine.method import Method
from uda_lightning.engine.stages import Stage


class SourceOnly(Method):
    """No target image passes through the network in training, so not even BatchNorm adapts."""

    tasks = ("classification", "segmentation")

    def stages(self) -> list[Stage]:
        return [Stage("source", self.fit_source)]
