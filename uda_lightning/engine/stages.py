"""A method's schedule. Which stage runs follows from the step number alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

from torch import Tensor

from uda_lightning.data.views import Batch
from uda_lightning.errors import UdaError

Losses = dict[str, Tensor]


@dataclass(frozen=True)
class Stage:
    """Consecutive steps that do the same thing, with optimizers and a learning-rate schedule of their own.

    On a GPU, `step` is recorded once and replayed, so it may not read tensor values on the host, branch on the step
    number or make shapes that depend on data. The hooks run eagerly and may do anything, but must write their results
    into existing parameters and buffers: that is what a checkpoint keeps.
    """

    name: str
    step: Callable[[Batch], Losses]
    share: float = 1.0  # of the run's steps, relative to the other stages
    frozen: Sequence[str] = ()  # networks in eval mode: no dropout, no new BatchNorm statistics
    optimizer: Mapping[str, Any] = field(default_factory=dict)  # settings that differ from the run's
    rates: Mapping[str, float] = field(default_factory=dict)  # multiples of the learning rate, by network
    begin: Callable[[], None] | None = None
    refresh: Callable[[], None] | None = None  # runs `refreshes` times, evenly spaced, from the first step on
    refreshes: int = 1
    end: Callable[[], None] | None = None
    capturable: bool = True
    # True for a first stage that trains only `encoder` and `head`, sees no target image and reads no setting of its
    # method. Its result is kept as the unadapted model, and reused by runs whose first stage is the same.
    pretraining: bool = False


def spans(stages: Sequence[Stage], steps: int) -> list[range]:
    """The steps of each stage. Together they are exactly `steps`, and each has at least one."""
    if steps < len(stages):
        raise UdaError(f"steps={steps} is too few: this method has {len(stages)} stages. Ask for at least as many.")
    total = sum(stage.share for stage in stages)
    stops = [0]
    for number, share in enumerate(accumulate(stage.share for stage in stages), 1):
        stops.append(min(max(round(steps * share / total), stops[-1] + 1), steps - (len(stages) - number)))
    return [range(start, stop) for start, stop in pairwise(stops)]


def evenly(span: range, count: int) -> set[int]:
    """The starts of `count` equal parts of a span."""
    return {span.start + len(span) * part // count for part in range(count)}
