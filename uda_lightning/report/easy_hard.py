"""Score and draw the easy and hard target images of `stepwise`. The method itself never sees the labels used here."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from uda_lightning.data.splits import UNLABELLED, Domains, Split
from uda_lightning.files import atomic
from uda_lightning.nets.preprocess import to_unit_range
from uda_lightning.nets.snapshots import Snapshots

GALLERY_SIZE, GALLERY_COLUMNS = 64, 16


def describe(method: Any, domains: Domains, folder: Path, figures: bool = True) -> dict[str, Any]:
    """Counts and accuracies on the adaptation images. Galleries and a t-SNE of each stage go to `folder`/images."""
    after, target = method.after, domains.target
    if not after.reached("adversarial"):  # `select` chose a model from before the split
        return {}
    easy, before = method.easy.cpu().numpy(), after.predictions("adversarial").cpu().numpy()
    retrained = after.predictions("retrain").cpu().numpy()
    delivered = np.where(easy, before, retrained)

    def accuracy(predictions: np.ndarray, members: np.ndarray) -> float | None:
        scored = members & (target.labels != UNLABELLED)
        return float((predictions == target.labels)[scored].mean()) if scored.any() else None

    groups = {"easy": easy, "hard": ~easy, "all": np.ones_like(easy)}
    if figures:
        for name in ("easy", "hard"):
            _save_gallery(target.subset(groups[name]).sample(GALLERY_SIZE), folder / "images" / f"{name}.png")
        for stage in filter(after.reached, after.stages):
            _save_tsne(after, stage, easy, domains, folder / "images" / f"tsne_{stage}.png")
    table = {
        name: {
            "count": int(members.sum()),
            "accuracy_before": accuracy(before, members),
            "accuracy_after": accuracy(delivered, members) if after.reached("retrain") else None,
        }
        for name, members in groups.items()
    }
    return {"easy_hard": table}


def _save_gallery(images: Split, path: Path) -> None:
    from torchvision.utils import save_image

    if len(images):
        with atomic(path) as partial:
            save_image(
                to_unit_range(torch.from_numpy(images.take(np.arange(len(images))))), partial, nrow=GALLERY_COLUMNS
            )


def _save_tsne(after: Snapshots, stage: str, easy: np.ndarray, domains: Domains, path: Path) -> None:
    from uda_lightning.report.figures import new_figure, save, scatter, style, tsne

    rows, sources = after.rows.cpu().numpy(), len(after.source_features)
    points = tsne(torch.cat([after.source_features, after.features(stage)]).cpu().numpy())
    kinds = np.r_[np.zeros(sources, int), np.where(easy[rows], 1, 2)]
    labels, heading = domains.target.labels[rows], "true"
    if (labels == UNLABELLED).any():
        labels, heading = after.predictions(stage).cpu().numpy()[rows], "predicted"
    with style(domains.classes):
        figure = new_figure(10, 4)
        left, right = figure.subplots(1, 2, sharex=True, sharey=True)
        scatter(left, points, kinds, ["source", "easy", "hard"])
        scatter(right, points[sources:], labels, domains.classes)
        left.set_title(f"After the {stage} stage")
        right.set_title(f"The target by {heading} class")
        save(figure, path)
