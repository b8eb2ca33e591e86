"""Each stage of each method: its step in the real Trainer, beside the bare passes through its networks.

    python benchmarks/method_steps.py [METHOD ...] [key=value ...]

One step is recorded: which networks it calls, on what, and which gradients it takes. The bare cost is that of repeating
just those calls, with no batching, augmentation, loss, optimizer or Trainer.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any
from unittest.mock import patch

import torch
from peer import networks
from timing import DEVICE, StageTimer, time_loop
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

from uda_lightning.engine.method import Method
from uda_lightning.errors import UdaError
from uda_lightning.run.config import choices
from uda_lightning.run.trainer import hardware_name

LENGTH: dict[str, Any] = {"warmup": 10, "steps": 20} if DEVICE.type == "cuda" else {"warmup": 3, "steps": 2}
DIGITS = ("data=fonts_optdigits", "backbone=compact")
STREETS = ("data=idda_camvid",)
OTHER_DATA = {
    "adaptsegnet": STREETS,
    "dacs": STREETS,
    "lrdg": ("experiment=lrdg_pacs_small",),
    "osbp": ("data=usps_mnist_open",),
}


@dataclass
class Call:
    network: nn.Module
    inputs: tuple[Any, ...]
    tracked: bool
    backward_passes: list[set[Tensor]] = field(default_factory=list)  # the parameters that each one was for

    def repeat(self) -> None:
        with torch.set_grad_enabled(self.tracked):
            outputs = _tracked(self.network(*self.inputs))
        for updated in self.backward_passes:
            wanted = [*_tracked(self.inputs), *(one for one in self.network.parameters() if one in updated)]
            seeds = [output.detach() for output in outputs]
            if wanted:
                torch.autograd.grad(outputs, wanted, seeds, retain_graph=True, allow_unused=True)


def _tracked(values: Any) -> list[Tensor]:
    return [value for value in tree_leaves(values) if isinstance(value, Tensor) and value.requires_grad]


def record(method: Method, step: Callable[[], object]) -> list[Call]:
    """The outermost calls of the method's networks during `step`."""
    calls: list[Call] = []
    updated: set[Tensor] = set()
    depth, update = 0, method.update

    def enter(*_: Any) -> None:
        nonlocal depth
        depth += 1

    def leave(network: nn.Module, inputs: tuple[Any, ...], outputs: Any) -> None:
        nonlocal depth
        depth -= 1
        if not depth:
            copies = tree_map_only(Tensor, lambda one: one.detach().clone().requires_grad_(one.requires_grad), inputs)
            calls.append(call := Call(network, copies, torch.is_grad_enabled()))
            for output in _tracked(outputs)[:1]:
                output.register_hook(lambda _: call.backward_passes.append(set(updated)))

    def noted_update(loss: Tensor, *names: str) -> None:
        updated.update(one for name in names for one in method.updater.views[name])
        update(loss, *names)
        updated.clear()

    with ExitStack() as hooks, patch.object(method, "update", noted_update):
        for network in set(method.modules()) - {method, *method.views.modules()}:
            hooks.enter_context(network.register_forward_pre_hook(enter))
            hooks.enter_context(network.register_forward_hook(leave))
        step()
    return calls


class BareTimer(StageTimer):
    def finish(self, method: Any, batch: Any) -> None:
        calls = record(method, lambda: method._eager_step(batch))
        with method.autocast():
            self.bare = time_loop(lambda _: [call.repeat() for call in calls], repeat(None), **LENGTH)


def rows(name: str, overrides: list[str]) -> Iterator[str]:
    settings = (*OTHER_DATA.get(name, DIGITS), f"method={name}", *overrides)
    for number, stage in enumerate(networks(*settings)[0].stages()):
        if stage.step.__name__ != "fit_source" or name == "source_only":
            timer = BareTimer(**LENGTH, stage=number)
            step = timer.run(*settings)
            yield f"| {name} | {stage.name} | {step:.1f} | {timer.bare:.1f} | {step / timer.bare:.2f} |"


if __name__ == "__main__":
    overrides = [argument for argument in sys.argv[1:] if "=" in argument]
    print(f"On {hardware_name(DEVICE)}, torch {torch.__version__}\n")
    print("| method | stage | step (ms) | bare (ms) | ratio |\n|---|---|--:|--:|--:|")
    for name in [argument for argument in sys.argv[1:] if "=" not in argument] or choices("method"):
        try:
            for row in rows(name, overrides):
                print(row, flush=True)
        except UdaError as error:  # data that is not here, or a method that cannot use it
            print(f"Skipped {name}: {error}", file=sys.stderr)
