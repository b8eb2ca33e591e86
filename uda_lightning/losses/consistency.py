"""Losses that make two predictions of the same image agree. Classes are on dimension 1."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize


def cosine_ramp(progress: Tensor, length: float) -> Tensor:
    """Half a cosine from 0 to 1 over the first `length` of a stage, and 1 from there on."""
    if not length:
        return torch.ones_like(progress)
    return (1 - torch.cos(torch.pi * (progress / length).clamp_max(1))) / 2


def linear_ramp(progress: Tensor, start: float, end: float) -> Tensor:
    """0 until `start`, and 1 from `end` on."""
    return (1 - (end - progress) / max(end - start, 1e-9)).clamp(0, 1)


def squared_consistency(logits: Tensor, teacher_probabilities: Tensor, mask: Tensor) -> Tensor:
    """The mean over all samples of mask * mean_k (p_k - teacher_k)^2."""
    return ((logits.float().softmax(1) - teacher_probabilities).square().mean(1) * mask).mean()


def class_balance(shares: Tensor) -> Tensor:
    """sum_k BCE(share_k, 1/K), which is least when the K classes are predicted equally often."""
    even = 1 / len(shares)
    return -(even * torch.log(shares + 1e-6) + (1 - even) * torch.log(1 - shares + 1e-6)).sum()


def masked_cross_entropy(logits: Tensor, labels: Tensor, mask: Tensor) -> Tensor:
    """The mean over all samples of mask * CE. Labels are classes or probabilities."""
    return (cross_entropy(logits.float(), labels, reduction="none") * mask).mean()


def divergence(fixed_logits: Tensor, logits: Tensor) -> Tensor:
    """KL(fixed || p) of each sample. No gradient reaches the first argument."""
    fixed = fixed_logits.detach().float().log_softmax(1)
    return (fixed.exp() * (fixed - logits.float().log_softmax(1))).sum(1)


def virtual_adversarial(model: Callable[[Tensor], Tensor], inputs: Tensor, logits: Tensor, radius: float) -> Tensor:
    """VAT: mean KL(p(x) || p(x + r)), for the worst r that one power iteration finds with |r| = radius * |x|."""
    length = radius * inputs.flatten(1).norm(dim=1, keepdim=True)

    def moved(direction: Tensor) -> Tensor:
        return inputs + (length * normalize(direction.flatten(1), eps=1e-20)).view_as(inputs)

    # The probe is as long as r itself: mixed precision would round the usual 1e-6 away.
    probe = moved(torch.randn_like(inputs)).requires_grad_()
    (steepest,) = torch.autograd.grad(divergence(logits, model(probe)).sum(), probe)
    return divergence(logits, model(moved(steepest))).mean()
