"""Losses for telling domains apart, and for making that impossible."""

import torch
from torch import Tensor
from torch.nn.functional import softplus


def reverse_gradient(features: Tensor, strength: Tensor | float = 1.0) -> Tensor:
    """The identity, whose gradient is multiplied by `-strength`."""
    constant = features.detach()
    return constant - strength * (features - constant)


def ramp(progress: Tensor, steepness: float = 10.0) -> Tensor:
    """DANN's schedule, 2 / (1 + exp(-10 q)) - 1, which rises from 0 to nearly 1."""
    return torch.tanh(steepness / 2 * progress)


def as_source(logits: Tensor) -> Tensor:
    """-mean log D(x), from a discriminator's logits."""
    return softplus(-logits.float()).mean()


def as_target(logits: Tensor) -> Tensor:
    """-mean log(1 - D(x)), from a discriminator's logits."""
    return softplus(logits.float()).mean()


def domain_loss(source_logits: Tensor, target_logits: Tensor) -> Tensor:
    """Binary cross-entropy of a discriminator, averaged over the two domains."""
    return (as_source(source_logits) + as_target(target_logits)) / 2
