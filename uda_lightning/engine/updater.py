"""The one place where weights change: backward, loss scaling, reduction over ranks, clipping and stepping."""

from collections.abc import Callable, Mapping, Sequence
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
        # Optimizers step views of the parameters: the CPU's fused kernels copy whatever is not contiguous.
        self.views = {
            name: {parameter: _in_memory_order(parameter.detach()) for group in scaled.values() for parameter in group}
            for name, scaled in groups.items()
        }
        self.optimizers: dict[str, Optimizer] = {
            name: settings.build(
                [{"params": [self.views[name][parameter] for parameter in group]} for group in scaled.values()],
                capturable=device.type == "cuda",
            )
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
        views = {parameter: view for name in names for parameter, view in self.views[name].items()}
        parameters = list(views)
        with torch.autocast(self.device.type, enabled=False):
            self.scaler.scale(loss).backward(inputs=parameters)
            average([parameter.grad for parameter in parameters if parameter.grad is not None])
            for parameter, view in views.items():
                view.grad = None if parameter.grad is None else _in_memory_order(parameter.grad)
            reached = [optimizer for optimizer in optimizers if _has_gradients(optimizer)]
            if self.settings.clip:
                for optimizer in reached:
                    self.scaler.unscale_(optimizer)
                nn.utils.clip_grad_norm_(parameters, self.settings.clip)
            for optimizer in reached:
                self.scaler.step(optimizer)
            # Only after every step: the optimizers of one backward pass share its scale.
            self.scaler.update()
        for parameter, view in views.items():
            parameter.grad = view.grad = None

    def state_dict(self) -> dict[str, Any]:
        """Each moment has the shape of its parameter."""
        optimizers = {
            name: _each_tensor(optimizer.state_dict()["state"], _in_parameter_order)
            for name, optimizer in self.optimizers.items()
        }
        return {"optimizers": optimizers, "scaler": self.scaler.state_dict()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name, optimizer in self.optimizers.items():
            moments = _each_tensor(state["optimizers"][name], _in_memory_order)
            optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        self._share_rates()
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])


def _in_memory_order(tensor: Tensor) -> Tensor:
    """A view that is contiguous if the tensor is channels-last."""
    return tensor.permute(0, 2, 3, 1) if tensor.ndim == 4 else tensor


def _in_parameter_order(view: Tensor) -> Tensor:
    return view.permute(0, 3, 1, 2) if view.ndim == 4 else view


def _each_tensor(state: Mapping[int, Mapping[str, Tensor]], change: Callable[[Tensor], Tensor]) -> dict[int, Any]:
    return {number: {key: change(value) for key, value in moments.items()} for number, moments in state.items()}


def _has_gradients(optimizer: Optimizer) -> bool:
    return any(parameter.grad is not None for group in optimizer.param_groups for parameter in group["params"])
