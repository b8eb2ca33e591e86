"""What a model made of a split."""

from typing import NamedTuple

import torch
from torch import Tensor


class Outputs(NamedTuple):
    """One row per image (or sampled pixel), on the CPU. Labels are -1 where unknown."""

    features: Tensor
    logits: Tensor
    labels: Tensor
    confusion: Tensor

    def thinned(self, most: int) -> "Outputs":
        return Outputs(
            spaced(self.features, most), spaced(self.logits, most), spaced(self.labels, most), self.confusion
        )


def spaced(rows: Tensor, most: int) -> Tensor:
    """At most `most` rows, evenly spread: files are often sorted by class."""
    return rows if len(rows) <= most else rows[torch.arange(most) * len(rows) // most]
