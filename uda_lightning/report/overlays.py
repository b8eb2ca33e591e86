"""Predicted masks drawn over their images."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from uda_lightning.data.mask_classes import style_of
from uda_lightning.data.splits import IGNORED, UNLABELLED, Split
from uda_lightning.engine.setup import Facts
from uda_lightning.tasks.segmentation import decide

if TYPE_CHECKING:
    from matplotlib.figure import Figure

IMAGES = 4
OPACITY = 0.6
PANEL_INCHES = 2.6
LEGEND_COLUMNS, MOST_IN_LEGEND = 6, 36


def overlay_figure(split: Split, facts: Facts, models: Mapping[str, Callable[[Tensor], Tensor]]) -> "Figure":
    """A few fixed images, each under every model's mask and its true one. A model maps uint8 frames to logits."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    shown = (split.subset(np.flatnonzero(split.labels != UNLABELLED)) if split.labelled else split).sample(IMAGES)
    index = np.arange(len(shown))
    images = shown.take(index)
    with torch.no_grad():
        masks = {
            title: decide(model(torch.from_numpy(images)), images.shape[1:3]).cpu().numpy()
            for title, model in models.items()
        }
    if shown.labelled:
        masks["true mask"] = shown.mask_split.take(index)
    palette = np.zeros((256, 3))
    colours = np.array(style_of(facts.mask_style, len(facts.classes))["colours"])
    palette[: len(colours)] = (colours[:, None] >> [16, 8, 0] & 255) / 255
    columns = {"image": images / 255}
    for title, mask in masks.items():
        columns[title] = columns["image"] + OPACITY * (mask != IGNORED)[..., None] * (palette[mask] - columns["image"])

    areas = np.bincount(np.ravel(list(masks.values())), minlength=256)[: len(colours)]
    listed = sorted(np.argsort(-areas, kind="stable")[:MOST_IN_LEGEND])
    panel_height = PANEL_INCHES * min(images.shape[1] / images.shape[2], 2)
    height = len(shown) * panel_height + 0.4 + 0.25 * -(-len(listed) // LEGEND_COLUMNS)
    figure = Figure((PANEL_INCHES * len(columns), height), layout="constrained")
    grid = figure.subplots(len(shown), len(columns), squeeze=False)
    for column, (title, pictures) in zip(grid.T, columns.items(), strict=True):
        column[0].set_title(title, fontsize=10)
        for axes, picture in zip(column, pictures, strict=True):
            axes.imshow(picture.clip(0, 1))
            axes.set_axis_off()
    patches = [Patch(facecolor=palette[number], edgecolor="grey") for number in listed]
    names = [facts.classes[number] for number in listed]
    legend = figure.legend(patches, names, loc="outside lower center", ncols=LEGEND_COLUMNS, frameon=False, fontsize=9)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
