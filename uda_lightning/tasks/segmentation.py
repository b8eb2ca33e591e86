"""One label for each pixel. Logits may be coarser than the labels: they are upsampled wherever the two meet."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from uda_lightning.tasks.classification import Classification

# Steps of the R2 sequence, whose points cover a square evenly however many are taken.
SPREAD = (0.7548776662, 0.5698402910)


def upsample(maps: Tensor, size: Sequence[int]) -> Tensor:
    return maps if maps.shape[2:] == tuple(size) else interpolate(maps, tuple(size), mode="bilinear")


def decide(logits: Tensor, size: Sequence[int]) -> Tensor:
    """The uint8 class of each pixel at `size`. One class is upsampled at a time, so large masks need little memory."""
    scores = (upsample(one, size)[:, 0] for one in logits.float().contiguous().split(1, 1))
    best = next(scores)
    classes = torch.zeros_like(best, dtype=torch.uint8)
    for number, score in enumerate(scores, 1):
        classes.masked_fill_(score > best, number)
        best = torch.maximum(best, score)
    return classes


class Segmentation(Classification):
    """Labels are (N, H, W), with -1 for pixels that count in no loss and no score."""

    name = "segmentation"

    def __init__(self, names: Sequence[str], balanced: bool = False) -> None:
        super().__init__(len(names))
        self.names, self.balanced = list(names), balanced

    def loss(self, logits: Tensor, labels: Tensor, trust: Tensor | float = 1.0) -> Tensor:
        """Mean cross-entropy of the labelled pixels, each multiplied by its `trust`."""
        log_probabilities = upsample(logits.float().contiguous(), labels.shape[1:]).log_softmax(1)
        losses = -log_probabilities.gather(1, labels.clamp_min(0)[:, None])[:, 0]
        weights = self.class_weights(labels)[labels] * (labels >= 0) if self.balanced else (labels >= 0).float()
        return (losses * weights * trust).sum() / weights.sum().clamp_min(1)

    def class_weights(self, labels: Tensor) -> Tensor:
        """ENet's 1 / log(1.02 + share), from 1.4 to 50, with each class's share of this batch's labelled pixels."""
        counts = self.members(labels[:, ::2, ::2]).sum((0, 2, 3))
        return 1 / torch.log(1.02 + counts / counts.sum().clamp_min(1))

    def members(self, labels: Tensor) -> Tensor:
        """(N, classes, H, W): whether each pixel is of each class."""
        return labels[:, None] == torch.arange(self.classes, device=labels.device).view(-1, 1, 1)

    def discriminator(self, width: int, hidden: int) -> nn.Module:
        """A network with one logit for each patch of a feature map."""
        return nn.Sequential(
            *(nn.Conv2d(width, hidden, 3, 2, 1), nn.LeakyReLU(0.2)),
            *(nn.Conv2d(hidden, hidden, 3, 2, 1), nn.LeakyReLU(0.2)),
            nn.Conv2d(hidden, 1, 1),
        )

    def confusion(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Pixel counts by true class (rows) and predicted class, at the labels' resolution."""
        cells = (labels.int() + 1) * self.classes + decide(logits, labels.shape[1:])
        return cells.flatten().bincount(minlength=(self.classes + 1) * self.classes).view(-1, self.classes)[1:]

    def rows(
        self, features: Tensor, logits: Tensor, labels: Tensor, first: int = 0, each: int = 16
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`each` pixels of every image, placed by the image's number alone. The batch starts at image `first`."""
        points = torch.arange(first * each, (first + len(logits)) * each, dtype=torch.float64)
        images = torch.arange(len(logits)).repeat_interleave(each)

        def pick(maps: Tensor) -> Tensor:
            y, x = ((points * step % 1 * side).long() for step, side in zip(SPREAD, maps.shape[2:], strict=True))
            return maps[images, :, y, x]

        return pick(features).float(), pick(logits).float(), pick(labels[:, None])[:, 0]

    def scores(self, confusion: Tensor) -> dict[str, float]:
        """The mean is over the classes that the labels hold, so it covers the same ones for every model."""
        counts = confusion.double()
        present = counts.sum(1) > 0
        if not present.any():
            return {}
        iou = counts.diag() / (counts.sum(0) + counts.sum(1) - counts.diag())
        by_class = {name: score for name, score, held in zip(self.names, iou.tolist(), present, strict=True) if held}
        scores = {"miou": iou[present].mean().item(), "pixel_accuracy": (counts.trace() / counts.sum()).item()}
        return scores | {f"iou_{name}": score for name, score in by_class.items()}
