"""What a model made of a split."""

from typing import NamedTuple

from torch import Tensor


class Outputs(NamedTuple):
    """One row per image (or sampled pixel), on the CPU. Labels are -1 where unknown."""

    features: Tensor
    logits: Tensor
    labels: Tensor
    confusion: Tensor
