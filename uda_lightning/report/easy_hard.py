"""Score and draw the easy and hard target images of `stepwise`. The method itself never sees the labels used here."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from uda_lightning.data.splits import UNLABELLED, Domains, Split
from uda_lightning.files import atomic
from uda_lightning.nets.preprocess import to_unit_range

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
    for name in ("easy", "hard") if figures else ():
        _save_gallery(target.subset(groups[name]).sample(GALLERY_SIZE), folder / "images" / f"{name}.png")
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
