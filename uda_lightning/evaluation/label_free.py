"""Scores that judge a model without target labels. Higher is better."""

from torch import Tensor

from uda_lightning.evaluation.outputs import Outputs
from uda_lightning.losses.entropy import diversity, entropy

NAMES = ("source_validation", "entropy", "information")


def label_free_scores(source: Outputs | None, features: Tensor, logits: Tensor) -> dict[str, float]:
    """From held-out source outputs, and the target's features and logits."""
    mean_entropy = entropy(logits).mean().item()
    scores = {"entropy": -mean_entropy, "information": diversity(logits).item() - mean_entropy}
    if source is not None:
        scores["source_validation"] = (source.confusion.trace() / source.confusion.sum()).item()
    return scores
