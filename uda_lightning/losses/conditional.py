"""Adversarial losses that depend on what the classifier predicts."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus

from uda_lightning.losses.entropy import entropy

# Bounds -log(1 - p), which the encoder maximises.
SMALLEST_PROBABILITY = 1e-6


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """sum(w v) / sum(w) of two vectors, and 0 if every weight is. The weights may be a mask."""
    return (weights * values.float()).sum() / weights.float().sum().clamp_min(1e-12)


def weighted_domain_loss(
    source_logits: Tensor, target_logits: Tensor, source_weights: Tensor, target_weights: Tensor
) -> Tensor:
    """`domain_loss` with a weight for each sample. The two sides still count equally."""
    source = weighted_mean(softplus(-source_logits.float()).flatten(), source_weights)
    target = weighted_mean(softplus(target_logits.float()).flatten(), target_weights)
    return (source + target) / 2


def certainty(logits: Tensor) -> Tensor:
    """CDAN's weight of each sample, 1 + exp(-H(p)), without a gradient."""
    return 1 + torch.exp(-entropy(logits.detach()))


def margin_disparity(
    source_logits: Tensor, source_rival: Tensor, target_logits: Tensor, target_rival: Tensor, margin: float
) -> Tensor:
    """-margin log p'_s[y_s] - log(1 - p'_t[y_t]), where y is the main head's choice and p' the rival head's softmax."""
    agreement = cross_entropy(source_rival.float(), source_logits.argmax(1))
    chosen = target_rival.float().softmax(1).gather(1, target_logits.argmax(1, keepdim=True))
    return margin * agreement - torch.log(1 - chosen + SMALLEST_PROBABILITY).mean()


def unknown_boundary(logits: Tensor, boundary: float = 0.5) -> Tensor:
    """Binary cross-entropy between the probability of the last class, "unknown", and `boundary`."""
    log_probabilities = logits.float().log_softmax(1)
    unknown, known = log_probabilities[:, -1], log_probabilities[:, :-1].logsumexp(1)
    return -(boundary * unknown + (1 - boundary) * known).mean()
