"""The shape of the methods that add one penalty on batch statistics to the source loss."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from uda_lightning.data.views import Batch
from uda_lightning.engine.distributed import gather
from uda_lightning.engine.method import Method, Pass
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses
from uda_lightning.errors import UdaError, unknown
from uda_lightning.losses.consistency import linear_ramp

LAYERS: dict[str, Callable[[Pass], Tensor]] = {
    "features": lambda side: side.features,
    "logits": lambda side: side.logits,
    "probabilities": lambda side: side.logits.float().softmax(1),
}


class Matching(Method):
    """CE + weight x `penalty`. The weight rises linearly between the two shares of the run in `ramp`."""

    def __init__(self, setup: Setup, weight: float, ramp: Sequence[float]) -> None:
        super().__init__(setup)
        if not (isinstance(ramp, Sequence) and len(ramp) == 2 and 0 <= ramp[0] <= ramp[1] <= 1):
            raise UdaError(f"method.ramp must be two rising shares of the run, such as [0.1,0.4], not {ramp}.")
        self.weight, self.ramp = weight, ramp

    def penalty(self, source: Pass, target: Pass) -> Tensor:
        raise NotImplementedError

    def ramped(self, loss: Tensor) -> Tensor:
        return loss * linear_ramp(self.progress, *self.ramp)

    def adapt(self, batch: Batch) -> Losses:
        source, target = self.passes(batch)
        task = self.task.loss(source.logits, batch.labels)
        penalty = self.penalty(gathered(source), gathered(target))
        self.update(task + self.weight * self.ramped(penalty), "encoder", "head")
        return {"task": task, "penalty": penalty}


class LayerMatching(Matching):
    """The penalty is a `distance` between the domains, summed over the named `LAYERS`."""

    def __init__(self, setup: Setup, weight: float, ramp: Sequence[float], layers: Sequence[str]) -> None:
        super().__init__(setup, weight, ramp)
        if not isinstance(layers, list | tuple) or not layers:
            raise UdaError(f"method.layers must be a list, such as [features,logits], not {layers}.")
        for name in set(layers) - LAYERS.keys():
            raise unknown("layer in method.layers", name, LAYERS)
        self.layers = layers

    def distance(self, source: Tensor, target: Tensor) -> Tensor:
        raise NotImplementedError

    def pairs(self, source: Pass, target: Pass) -> list[tuple[Tensor, Tensor]]:
        return [(LAYERS[name](source), LAYERS[name](target)) for name in self.layers]

    def penalty(self, source: Pass, target: Pass) -> Tensor:
        return torch.stack([self.distance(*pair) for pair in self.pairs(source, target)]).sum()


def gathered(side: Pass) -> Pass:
    """The rows of all ranks: a statistic of the whole batch is not the mean of its parts' statistics."""
    return Pass(gather(side.features), gather(side.logits))
