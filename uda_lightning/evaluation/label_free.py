"""Scores that judge a model without target labels. Higher is better, and none draws from the global generator."""

import math

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from uda_lightning.evaluation.clusters import adjusted_mutual_information, k_means
from uda_lightning.evaluation.outputs import Outputs, spaced
from uda_lightning.losses.entropy import diversity, entropy

# Rows behind the scores that compare every row with every other, or with every cluster.
PAIRWISE_ROWS = 1000
# Wider features are projected at random to this width, which roughly keeps their distances.
WIDEST_FEATURES = 128
SND_TEMPERATURE = 0.05
LARGEST_LOG_WEIGHT = 10


def label_free_scores(source: Outputs | None, features: Tensor, logits: Tensor) -> dict[str, float]:
    """From held-out source outputs, and the target's features and logits."""
    mean_entropy = entropy(logits).mean().item()
    probabilities = logits.softmax(1)
    few = _narrow(spaced(features, PAIRWISE_ROWS))
    scores = {
        "entropy": -mean_entropy,
        "information": diversity(logits).item() - mean_entropy,
        "bnm": nuclear_norm(probabilities),
        "snd": soft_neighbourhood_density(spaced(probabilities, PAIRWISE_ROWS)),
        "class_ami": class_ami(few, spaced(logits, PAIRWISE_ROWS).argmax(1)),
    }
    if source is not None:
        scores["source_validation"] = (source.confusion.trace() / source.confusion.sum()).item()
        rows = spaced(torch.nonzero(source.labels >= 0)[:, 0], PAIRWISE_ROWS)
        losses = cross_entropy(source.logits[rows], source.labels[rows], reduction="none")
        scores["dev"] = -embedded_validation_risk(losses, importance_weights(_narrow(source.features[rows]), few))
    return scores


def nuclear_norm(probabilities: Tensor) -> float:
    """BNM (Cui et al., 2020), scaled so that certain and evenly spread predictions score 1."""
    singular_values = torch.linalg.eigvalsh((probabilities.T @ probabilities).double()).clamp_min(0).sqrt()
    return singular_values.sum().item() / math.sqrt(len(probabilities) * min(probabilities.shape))


def soft_neighbourhood_density(probabilities: Tensor) -> float:
    """SND (Saito et al., 2021): the entropy of each prediction's similarities to all the others."""
    directions = normalize(probabilities)
    # Weights lie between e^-20 and 1, so the entropy needs no log-softmax.
    scaled = (directions @ directions.T).sub_(1).div_(SND_TEMPERATURE)
    weights = scaled.exp().fill_diagonal_(0)
    totals = weights.sum(1).clamp_min(1e-30)
    return (totals.log() - weights.mul_(scaled).sum(1) / totals).clamp_min(0).mean().item()


def class_ami(features: Tensor, predicted: Tensor) -> float:
    """ClassAMI (Musgrave et al., 2022): do the predicted classes match clusters grown from their centres?"""
    return adjusted_mutual_information(predicted, k_means(features, predicted))


def importance_weights(source: Tensor, target: Tensor) -> Tensor:
    """p_target(x) / p_source(x) for each source row, from a shrunken linear discriminant."""
    source, target = source.double(), target.double()
    centred = torch.cat([source - source.mean(0), target - target.mean(0)])
    covariance = centred.T @ centred / len(centred)
    covariance.diagonal().add_(covariance.diagonal().mean() + 1e-12)
    direction = torch.linalg.solve(covariance, target.mean(0) - source.mean(0))
    midpoint = (source.mean(0) + target.mean(0)) / 2
    return ((source - midpoint) @ direction).clamp(-LARGEST_LOG_WEIGHT, LARGEST_LOG_WEIGHT).exp()


def embedded_validation_risk(losses: Tensor, weights: Tensor) -> float:
    """DEV (You et al., 2019): the source's weighted loss, with the weights as a control variate."""
    weighted = weights * losses
    slope = ((weighted - weighted.mean()) * (weights - weights.mean())).mean() / (weights.var(correction=0) + 1e-12)
    return (weighted.mean() - slope * (weights.mean() - 1)).item()


def _narrow(features: Tensor) -> Tensor:
    if features.shape[1] <= WIDEST_FEATURES:
        return features
    return features @ torch.randn(features.shape[1], WIDEST_FEATURES, generator=torch.Generator().manual_seed(0))
