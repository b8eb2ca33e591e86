"""Entropies of predictions, from logits with classes on dimension 1."""

import torch
from torch import Tensor


def entropy(logits: Tensor) -> Tensor:
    """H(p) of each sample or pixel."""
    log_probabilities = logits.float().log_softmax(1)
    return -(log_probabilities.exp() * log_probabilities).sum(1)


def mean_prediction(logits: Tensor) -> Tensor:
    """The mean probability of each class."""
    return logits.float().softmax(1).transpose(0, 1).flatten(1).mean(1)


def diversity(logits: Tensor) -> Tensor:
    """H(mean p), which is highest when the classes are predicted equally often."""
    shares = mean_prediction(logits)
    return -(shares * torch.log(shares + 1e-8)).sum()
