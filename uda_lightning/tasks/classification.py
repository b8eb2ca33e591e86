"""One label for each image."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torchmetrics.functional.classification import multiclass_confusion_matrix

from uda_lightning.nets.layers import mlp


class Classification:
    """The loss and the scores. Methods use them through `self.task`, so that another task can replace them."""

    name = "classification"

    def __init__(self, classes: int, open_set: bool = False) -> None:
        self.classes, self.open_set = classes, open_set

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return cross_entropy(logits.float(), labels)

    def discriminator(self, width: int, hidden: int) -> nn.Module:
        """A network with one logit for each feature vector."""
        return mlp(width, hidden, 1)

    def confusion(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Counts by true class (rows) and predicted class, over the labelled samples."""
        return multiclass_confusion_matrix(logits.argmax(1), labels, self.classes, ignore_index=-1, validate_args=False)

    def rows(self, features: Tensor, logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What evaluation keeps of a batch: a feature vector, logits and a label in each row."""
        return features, logits, labels

    def scores(self, confusion: Tensor) -> dict[str, float]:
        counts = confusion.double()
        recall = counts.diag() / counts.sum(1)  # NaN for a class with no labelled sample
        scores = {"accuracy": counts.trace() / counts.sum(), "class_mean_accuracy": recall.nanmean()}
        if self.open_set:
            known, unknown = recall[:-1].nanmean(), recall[-1]
            harmonic_mean = 2 * known * unknown / (known + unknown).clamp_min(1e-12)
            scores |= {"known_accuracy": known, "unknown_accuracy": unknown, "harmonic_mean": harmonic_mean}
        return {name: score.item() for name, score in scores.items() if not torch.isnan(score)}
