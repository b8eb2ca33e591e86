"""Optimal transport between two batches."""

import torch
from torch import Tensor

from uda_lightning.losses.distances import squared_distances


def exact_plan(cost: Tensor) -> Tensor:
    """The cheapest coupling of uniform marginals, which sums to 1. It is solved on the host and has no gradient."""
    from ot import emd

    plan = emd([], [], cost.detach().cpu().double().numpy(), numItermax=10_000_000)
    return torch.from_numpy(plan).to(cost)


def joint_transport(
    source: Tensor, labels: Tensor, target: Tensor, target_logits: Tensor, feature_weight: float, label_weight: float
) -> Tensor:
    """DeepJDOT's sum_ij P_ij (a |f_i - f_j|^2 - l log p_j[y_i]).

    The plan P is the cheapest under the cost a |f_i - f_j|^2 + l |onehot(y_i) - p_j|^2.
    """
    distances = feature_weight * squared_distances(source, target)
    log_probabilities = target_logits.float().log_softmax(1)
    truth = labels[:, None] == torch.arange(target_logits.shape[1], device=labels.device)
    plan = exact_plan(distances + label_weight * squared_distances(truth, log_probabilities.exp()))
    return (plan * (distances - label_weight * log_probabilities.T[labels])).sum()
