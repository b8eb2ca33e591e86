"""How much a batch of predictions hesitates between classes."""

import torch
from torch import Tensor

from uda_lightning.losses.entropy import entropy


def class_confusion(logits: Tensor, temperature: float = 2.5) -> Tensor:
    """The off-diagonal mass of P^T W P with its rows normalised, per class. W favours the confident samples."""
    with torch.autocast(logits.device.type, enabled=False):
        softened = logits.float() / temperature
        probabilities = softened.softmax(1)
        # Normalising the rows cancels the paper's scaling of the weights.
        weights = 1 + torch.exp(-entropy(softened.detach()))
        confusion = (weights[:, None] * probabilities).T @ probabilities
        confusion = confusion / confusion.sum(1, keepdim=True).clamp_min(1e-12)
        return (confusion.sum() - confusion.diagonal().sum()) / len(confusion)
