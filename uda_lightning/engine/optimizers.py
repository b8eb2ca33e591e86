"""Optimizer settings, and the fused optimizers made from them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.optim import SGD, Adadelta, Adam, AdamW, Optimizer

from uda_lightning.errors import UdaError, unknown

# Multiples of the learning rate, by the share of the stage that is done.
SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda done: 1.0,
    "cosine": lambda done: 0.01 + 0.99 * (1 + math.cos(math.pi * done)) / 2,
    "inverse": lambda done: (1 + 10 * done) ** -0.75,
    "linear_tail": lambda done: min(1.0, 2 * (1 - done)),
    "polynomial": lambda done: (1 - done) ** 0.9,
}
OPTIMIZERS = ("adam", "adamw", "sgd", "adadelta")


@dataclass(frozen=True, kw_only=True)
class OptimizerSettings:
    name: str = "adam"
    lr: float = 1e-3
    momentum: float = 0.9  # Adam's beta1
    nesterov: bool = False
    weight_decay: float = 0.0
    schedule: str = "constant"
    warmup: float = 0.0  # share of the stage over which the rate rises from zero
    clip: float | None = None  # largest gradient norm of one update

    def __post_init__(self) -> None:
        if self.name not in OPTIMIZERS:
            raise unknown("optimizer.name", self.name, OPTIMIZERS)
        if self.schedule not in SCHEDULES:
            raise unknown("optimizer.schedule", self.schedule, SCHEDULES)
        if self.lr < 0 or self.weight_decay < 0 or not 0 <= self.momentum < 1:
            raise UdaError("optimizer.lr and weight_decay cannot be negative, and momentum must be in [0, 1).")

    def factor(self, done: float) -> float:
        return SCHEDULES[self.schedule](done) * min(1.0, done / self.warmup if self.warmup else 1.0)

    def build(self, groups: list[dict[str, Any]], capturable: bool) -> Optimizer:
        if self.name == "adadelta":
            return Adadelta(groups, weight_decay=self.weight_decay, foreach=True, capturable=capturable)
        if self.name != "sgd":
            adam = Adam if self.name == "adam" else AdamW
            betas = (self.momentum, 0.999)
            return adam(groups, betas=betas, weight_decay=self.weight_decay, fused=True, capturable=capturable)
        sgd = SGD(groups, momentum=self.momentum, nesterov=self.nesterov, weight_decay=self.weight_decay, fused=True)
        # Fused SGD leaves its momentum uninitialised when fp16 overflow skips the first step.
        for group in groups if self.momentum else ():
            for parameter in group["params"]:
                sgd.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        return sgd


def by_lr_scale(network: nn.Module) -> dict[float, list[nn.Parameter]]:
    """A network's trainable parameters, grouped by the `lr_scale` of the innermost module that sets one."""
    scales = dict.fromkeys(network.parameters(), 1.0)
    for module in network.modules():
        if hasattr(module, "lr_scale"):
            scales |= dict.fromkeys(module.parameters(), vars(module)["lr_scale"])
    groups: dict[float, list[nn.Parameter]] = {}
    for parameter, scale in scales.items():
        if parameter.requires_grad:
            groups.setdefault(scale, []).append(parameter)
    return groups
