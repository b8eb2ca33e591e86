"""What a model made of the target at the end of each stage, in buffers, so that a resumed run still has it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

# Features are kept for a picture, so this many of each domain are enough.
DRAWN = 300


class Snapshots(nn.Module):
    """Each target image's predicted class (-1 until the stage ends), and the features of those in `rows`."""

    rows: Tensor
    source_features: Tensor
    target_features: Tensor
    predicted: Tensor

    def __init__(self, stages: Sequence[str], source_size: int, target_size: int, width: int) -> None:
        super().__init__()
        self.stages, drawn = list(stages), min(target_size, DRAWN)
        self.register_buffer("rows", torch.arange(drawn) * target_size // drawn)
        self.register_buffer("source_features", torch.zeros(min(source_size, DRAWN), width))
        self.register_buffer("target_features", torch.zeros(len(stages), drawn, width))
        self.register_buffer("predicted", torch.full((len(stages), target_size), -1))

    def keep_target(self, stage: str, features: Tensor, logits: Tensor) -> None:
        self.features(stage).copy_(features[self.rows])
        self.predictions(stage).copy_(logits.argmax(1))

    def features(self, stage: str) -> Tensor:
        return self.target_features[self.stages.index(stage)]

    def predictions(self, stage: str) -> Tensor:
        return self.predicted[self.stages.index(stage)]

    def reached(self, stage: str) -> bool:
        return bool(self.predictions(stage)[0] >= 0)
