"""How common each class is in a target without labels."""

from torch import Tensor

# Keeps a class that is really absent from claiming images that the model is sure about.
LARGEST_BOOST = 30.0


def estimate_shares(probabilities: Tensor, sure: float) -> Tensor:
    """Predictions above `sure` count for their class, and the rest for all classes equally.

    An absent class so gets at most its part of the unsure images, of which a good model has few.
    """
    confidence, labels = probabilities.max(1)
    classes = probabilities.shape[1]
    counted = labels[confidence >= sure].bincount(minlength=classes) / len(labels)
    return counted + (1 - counted.sum()) / classes


def doubt_about_classes(probabilities: Tensor) -> Tensor:
    """From 0, if every class is predicted at least half as often as the average one, to 1 at a fifth as often."""
    counts = probabilities.argmax(1).bincount(minlength=probabilities.shape[1]).float()
    return ((0.5 - counts.min() / counts.mean()) / 0.3).clamp(0, 1)


def steer(probabilities: Tensor, predicted: Tensor, shares: Tensor) -> Tensor:
    """Reweigh probabilities whose mean is `predicted`, so that it moves towards `shares`."""
    weighted = probabilities * ((shares + 1e-6) / (predicted + 1e-6)).clamp_max(LARGEST_BOOST)
    return weighted / weighted.sum(1, keepdim=True)
