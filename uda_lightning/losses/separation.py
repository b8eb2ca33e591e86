"""The losses that separate what a domain shares with the other from what is its own."""

import torch
from torch import Tensor
from torch.nn.functional import normalize


def scale_invariant_error(reconstruction: Tensor, original: Tensor) -> Tensor:
    """mean(e^2) - mean(e)^2 of each image's error e, averaged over images. A constant offset costs nothing."""
    return (reconstruction.float() - original.float()).flatten(1).var(1, correction=0).mean()


def difference_loss(private: Tensor, shared: Tensor) -> Tensor:
    """The mean squared entry of private^T shared, after centring both codes and giving their rows unit length."""
    with torch.autocast(shared.device.type, enabled=False):
        private, shared = (normalize(code - code.mean(0), dim=1) for code in (private.float(), shared.float()))
        return (private.T @ shared).square().mean()
