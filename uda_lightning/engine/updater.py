"""The one place where weights change: backward, loss scaling, reduction over ranks, clipping and stepping."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from uda_lightning.engine.distributed import average
from uda_lightning.engine.optimizers import OptimizerSettings, by_lr_scale
from uda_lightning.errors import unknown


class Updater:
    """One optimizer for each network, for the length of one stage."""

    def __init__(
        self,
        networks: Mapping[str, nn.Module],
        settings: OptimizerSettings,
        rates: Mapping[str, float],
        device: torch.device,
        scale_losses: bool,
    ) -> None:
        self.settings, self.device = settings, device
        self.scaler = torch.amp.GradScaler(device.type, enabled=scale_losses)
        groups = {name: scaled for name, network in networks.items() if (scaled := by_lr_scale(network))}
        peaks = [settings.lr * rates.get(name, 1.0) * scale for name, scaled in groups.items() for scale in scaled]
        self.peak_rates = torch.tensor(peaks, device=device)
        # Optimizers read their rates from this tensor, so that a captured step follows the schedule.
        self.rates = self.peak_rates.clone()
        self.optimizers: dict[str, Optimizer] = {
            name: settings.build([{"params": parameters} for parameters in scaled.values()], device.type == "cuda")
            for name, scaled in groups.items()
        }
        self._share_rates()

    def _share_rates(self) -> None:
        groups = [group for optimizer in self.optimizers.values() for group in optimizer.param_groups]
        for group, rate in zip(groups, self.rates, strict=True):
            group["lr"] = rate

    def schedule(self, done: float) -> None:
        torch.mul(self.peak_rates, self.settings.factor(done), out=self.rates)

    def update(self, loss: Tensor, names: Sequence[str]) -> None:
        for name in names:
            if name not in self.optimizers:
                raise unknown("network to update", name, self.optimizers)
        optimizers = [self.optimizers[name] for name in names]
        parameters = [one for optimizer in optimizers for group in optimizer.param_groups for one in group["params"]]
        with torch.autocast(self.device.type, enabled=False):
            self.scaler.scale(loss).backward(inputs=parameters)
            average([parameter.grad for parameter in parameters if parameter.grad is not None])
            reached = [optimizer for optimizer in optimizers if _has_gradients(optimizer)]
            if self.settings.clip:
                for optimizer in reached:
                    self.scaler.unscale_(optimizer)
                nn.utils.clip_grad_norm_(parameters, self.settings.clip)
            for optimizer in reached:
                self.scaler.step(optimizer)
            # Only after every step: the optimizers of one backward pass share its scale.
            self.scaler.update()
        for parameter in parameters:
            parameter.grad = None

    def state_dict(self) -> dict[str, Any]:
        optimizers = {name: optimizer.state_dict()["state"] for name, optimizer in self.optimizers.items()}
        return {"optimizers": optimizers, "scaler": self.scaler.state_dict()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name, optimizer in self.optimizers.items():
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state["optimizers"][name]})
        self._share_rates()
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])


def _has_gradients(optimizer: Optimizer) -> bool:
    return any(parameter.grad is not None for group in optimizer.param_groups for parameter in group["params"])
