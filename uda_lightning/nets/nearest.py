"""A head with no classifier: it embeds, and labels by the nearest source embeddings."""

import torch
from torch import Tensor, nn

from uda_lightning.losses.distances import squared_distances

KMEANS_ITERATIONS = 20
# The distance to a class with no source image. It is finite so that entropies stay finite.
FAR = 1e4


class NearestNeighbours(nn.Module):
    """`project` maps features to embeddings. `kept` source embeddings of each class are the references."""

    references: Tensor  # (classes, kept, width)
    present: Tensor  # the classes that have any

    def __init__(self, project: nn.Module, width: int, classes: int, kept: int, neighbours: int) -> None:
        super().__init__()
        self.project, self.neighbours = project, neighbours
        self.register_buffer("references", torch.zeros(classes, kept, width))
        self.register_buffer("present", torch.zeros(classes, dtype=torch.bool))

    def remember(self, embeddings: Tensor, labels: Tensor) -> None:
        """Keep evenly spaced members of each class. A small class repeats its members."""
        for label, references in enumerate(self.references):
            members = embeddings[labels == label]
            self.present[label] = len(members) > 0
            if len(members):
                references.copy_(members[torch.arange(len(references)) * len(members) // len(references)])

    def centres(self) -> Tensor:
        """The k-means centres of the references, started from the class means. An absent class repeats one."""
        known = self.references[self.present]
        points, centres = known.flatten(0, 1), known.mean(1)
        # Not scikit-learn's KMeans, whose threads add in an order that differs from run to run.
        for _ in range(KMEANS_ITERATIONS):
            nearest = squared_distances(points, centres).argmin(1)
            members = (torch.arange(len(centres), device=points.device)[:, None] == nearest).float()
            counts = members.sum(1, keepdim=True)
            centres = torch.where(counts > 0, members @ points / counts, centres)
        return centres[torch.arange(len(self.references)) % len(centres)]

    def vote(self, embeddings: Tensor) -> Tensor:
        """Logits: minus the mean squared distance to the nearest references of each class."""
        distances = squared_distances(embeddings, self.references.flatten(0, 1)).unflatten(1, self.references.shape[:2])
        return torch.where(self.present, -distances.topk(self.neighbours, 2, largest=False).values.mean(2), -FAR)

    def forward(self, features: Tensor) -> Tensor:
        return self.vote(self.project(features))
