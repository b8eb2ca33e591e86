"""Label a target from the structure of its features, with no assumption about its class shares."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

# Neighbours are sought within interleaved groups of at most GROUP images, ROWS at a time.
# So time grows only linearly with a large target, and memory not at all.
GROUP, ROWS = 20_000, 1024
ONE_SIDED = 0.2  # weight of an edge that is not mutual: it often leads from a rare class into a common one
INERTIA = 0.5  # weight of an image's own prediction, relative to the mean weight of all of an image's edges
HOPS = 3
SHRINKAGE = 0.5  # of the within-class covariance, towards a sphere
# A shift of the unit features this long counts in full. Two halves of one domain lie about 0.05 apart.
CLEAR_SHIFT = 0.15


def nearest(directions: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Cosines and rows of the `count` nearest other unit vectors."""
    total, device = len(directions), directions.device
    groups = -(-total // GROUP)
    count = min(count, total // groups - 1)
    cosines = directions.new_empty(total, count)
    neighbours = torch.empty(total, count, dtype=torch.long, device=device)
    for group in range(groups):
        members = torch.arange(group, total, groups, device=device)
        candidates = directions[members]
        for places in torch.arange(len(members), device=device).split(ROWS):
            similarities = (candidates[places] @ candidates.T).scatter_(1, places[:, None], -2)
            best = similarities.topk(count)
            cosines[members[places]], neighbours[members[places]] = best.values, members[best.indices]
    return cosines, neighbours


class Graph:
    """Joins each image to its nearest neighbours."""

    def __init__(self, features: Tensor, count: int) -> None:
        cosines, neighbours = nearest(normalize(features - features.mean(0)), count)
        rows = torch.arange(len(features), device=features.device)[:, None]
        mutual = (neighbours[neighbours] == rows[:, :, None]).any(2)
        weights = (cosines.clamp_min(0) ** 3 * torch.where(mutual, 1, ONE_SIDED)).flatten()
        pairs = torch.stack([rows.expand_as(neighbours).flatten(), neighbours.flatten()])
        self.edges = torch.sparse_coo_tensor(
            torch.cat([pairs, pairs.flip(0)], 1), weights.repeat(2), (len(rows),) * 2, check_invariants=True
        ).coalesce()
        self.degrees = self.edges @ features.new_ones(len(rows), 1)
        self.inertia = INERTIA * self.degrees.mean() + 1e-6

    def smooth(self, probabilities: Tensor) -> Tensor:
        """Label propagation (Zhou et al., 2004): mix each prediction with those of its neighbours."""
        spread = probabilities
        for _ in range(HOPS):
            spread = (self.edges @ spread + self.inertia * probabilities) / (self.degrees + self.inertia)
        return spread


@dataclass(frozen=True, kw_only=True)
class Labeller:
    """Alternates between smoothing the predictions over the graph and fitting class centres to them."""

    neighbours: int
    rounds: int
    anchor: float  # weight of the source model's logits
    prior_images: float  # how many target images a source centre counts for
    temperature: float

    def __call__(self, source: Tensor, labels: Tensor, target: Tensor, logits: Tensor) -> Tensor:
        """Class probabilities of each target row, from both domains' features and the source model's logits."""
        origin = source.mean(0)
        source, target = normalize(source - origin), normalize(target - origin)
        members = (labels[:, None] == torch.arange(logits.shape[1], device=labels.device)).float()
        source_centres = members.T @ source / members.sum(0).clamp_min(1)[:, None]
        residuals = source - source_centres[labels]
        scatter = residuals.T @ residuals + target.T @ target
        anchor = (self.anchor * logits).masked_fill(members.sum(0) == 0, -torch.inf)

        graph = Graph(target, self.neighbours)
        probabilities = graph.smooth(logits.softmax(1))
        for _ in range(self.rounds):
            shares = normalize(probabilities.square(), p=1)
            counts, sums = shares.sum(0)[:, None], shares.T @ target
            # The target's mean, less what its own mix of classes explains. Plain centring would take skew for shift.
            shift = (sums - counts * source_centres).sum(0) / len(target)
            centres = (sums + self.prior_images * (source_centres + shift)) / (counts + self.prior_images)
            whiten = _whitening(scatter - sums.T @ centres - centres.T @ sums + centres.T @ (counts * centres))
            axes = normalize((centres - shift) @ whiten)
            cosines = torch.cat([normalize((rows - shift) @ whiten) @ axes.T for rows in target.split(GROUP)])
            probabilities = graph.smooth((cosines / self.temperature + anchor).softmax(1))
        # With no shift, nothing here knows better than the model that saw the labels.
        return logits.softmax(1).lerp(probabilities, (shift.norm() / CLEAR_SHIFT).square().clamp_max(1))


def _whitening(scatter: Tensor) -> Tensor:
    """The map under which the classes, whose pooled scatter is given, are about round."""
    identity = torch.eye(len(scatter), device=scatter.device)
    covariance = (1 - SHRINKAGE) * scatter + (SHRINKAGE * scatter.diagonal().mean().abs() + 1e-3) * identity
    return torch.linalg.solve_triangular(torch.linalg.cholesky(covariance), identity, upper=False).T
