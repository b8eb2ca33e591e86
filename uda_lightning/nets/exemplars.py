"""Nearest-neighbour classification of embeddings in [-1, 1], with fixed shapes."""

import torch
from torch import Tensor, nn

# Further from every embedding than any two embeddings are from each other.
OUT_OF_REACH = 4.0
# Logits are minus this times the mean squared difference of a coordinate. It sets confidence, never the label.
SHARPNESS = 5.0


class Exemplars(nn.Module):
    """Keeps up to `per_class` embeddings of each class. A class's logit falls with the distance to its nearest."""

    points: Tensor
    filled: Tensor

    def __init__(self, classes: int, per_class: int, width: int) -> None:
        super().__init__()
        self.register_buffer("points", torch.full((classes, per_class, width), OUT_OF_REACH))
        self.register_buffer("filled", torch.zeros((), dtype=torch.bool))

    def remember(self, embeddings: Tensor, labels: Tensor) -> None:
        self.points.fill_(OUT_OF_REACH)
        order = torch.randperm(len(labels)).to(labels.device)  # a pooled source lists one domain after another
        for label, slots in enumerate(self.points):
            chosen = order[labels[order] == label][: len(slots)]
            slots[: len(chosen)] = embeddings[chosen]
        self.filled.fill_(True)

    def forward(self, embeddings: Tensor) -> Tensor:
        classes, per_class, width = self.points.shape
        with torch.autocast(embeddings.device.type, enabled=False):
            queries, points = embeddings.float(), self.points.flatten(0, 1)
            distances = queries.square().sum(1, keepdim=True) + points.square().sum(1) - 2 * queries @ points.T
        return -SHARPNESS / width * distances.view(-1, classes, per_class).amin(2)
