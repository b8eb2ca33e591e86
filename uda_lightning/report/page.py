"""`report.html`: one page that needs no other file, no network and no script."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from uda_lightning.data.splits import UNLABELLED, Split
from uda_lightning.evaluation.domain_distance import proxy_a_distance
from uda_lightning.evaluation.outputs import Outputs
from uda_lightning.evaluation.selection import RULES
from uda_lightning.report import figures
from uda_lightning.report.gallery import data_address, ends_of_classes, save_sheet
from uda_lightning.report.verdict import verdict

TSNE_ROWS = 300  # of each domain
FEWEST_FOR_DISTANCE = 20
SHEET = "examples"


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What the page is made from. `before` and `after` hold the outputs for the same source and target rows."""

    results: Mapping[str, Any]
    config: Mapping[str, Any]
    history: Sequence[Mapping[str, Any]]
    classes: list[str]
    before: Mapping[str, Outputs]
    after: Mapping[str, Outputs]
    pretrained: bool  # whether `before` is a model trained on the source
    confusion: np.ndarray | None
    source_labels: np.ndarray
    target: Split
    predicted: np.ndarray | None = None  # with `confidences`, for each image of `target`
    confidences: np.ndarray | None = None
    overlays: Callable[[], Figure] | None = None  # for masks, in their place


def render(evidence: Evidence, images: Path) -> str:
    """The page. Its figures are also saved in the folder `images`."""
    results, classes = evidence.results, evidence.classes
    moments = {
        "Before adaptation" if evidence.pretrained else "Before training": evidence.before,
        "Delivered model": evidence.after,
    }
    shares = _shares(evidence)
    drawings: dict[str, Callable[[], Figure] | None] = {
        "curves": lambda: figures.curves(evidence.history, results["metric"], results["selection"]["step"]),
        "tsne": lambda: _tsne(moments, evidence),
        "class_shares": lambda: figures.class_shares(shares, classes),
        "confusion": None if (counts := evidence.confusion) is None else lambda: figures.confusion(counts, classes),
        "overlays": evidence.overlays,
    }
    with figures.style(classes):
        for name, draw in drawings.items():
            if draw:
                figures.save(draw(), images / f"{name}.png")
    ends = None
    if evidence.predicted is not None and evidence.confidences is not None:
        ends = ends_of_classes(evidence.target, evidence.predicted, evidence.confidences, len(classes))
        save_sheet(ends, images / f"{SHEET}.png")

    pictures = {name: data_address(file.read_bytes()) for name, file in _latest(images).items() if name != SHEET}
    environment = Environment(
        loader=PackageLoader("uda_lightning.report", "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"percent": "{:.1%}".format, "thousands": "{:,}".format, "yaml": _as_yaml}
    return environment.get_template("page.html.jinja").render(
        results=results,
        config=evidence.config,
        verdict=verdict(results),
        classes=classes,
        shares=list(shares.values())[-1],
        confusion=evidence.confusion,
        ends=ends,
        distances={
            title: proxy_a_distance(sides["source"].features, sides["target"].features)
            for title, sides in moments.items()
            if min(len(side.features) for side in sides.values()) >= FEWEST_FOR_DISTANCE
        },
        rules=[rule for rule in RULES if rule in results["label_free"]],
        charts={name: pictures.pop(name) for name, draw in drawings.items() if draw},
        pictures=pictures,
    )


def _shares(evidence: Evidence) -> dict[str, np.ndarray]:
    def of(labels: Any) -> np.ndarray:
        known = np.asarray(labels)[np.asarray(labels) != UNLABELLED]
        return np.bincount(known, minlength=len(evidence.classes)) / max(len(known), 1)

    shares = {"source labels": of(evidence.source_labels)}
    if evidence.confusion is not None:
        shares["target labels"] = evidence.confusion.sum(1) / max(evidence.confusion.sum(), 1)
    if evidence.pretrained:
        shares["predicted before adaptation"] = of(evidence.before["target"].logits.argmax(1))
    predicted = evidence.after["target"].logits.argmax(1) if evidence.predicted is None else evidence.predicted
    return shares | {"predicted": of(predicted)}


def _tsne(moments: Mapping[str, Mapping[str, Outputs]], evidence: Evidence) -> Figure:
    """A point with no label takes the class that the delivered model gives it, in both moments."""
    sides = ("source", "target")
    after = [evidence.after[side].thinned(TSNE_ROWS) for side in sides]
    labels = [np.where(side.labels == UNLABELLED, side.logits.argmax(1), side.labels) for side in after]
    features = {
        title: figures.Features(*(outputs[side].thinned(TSNE_ROWS).features.numpy() for side in sides))
        for title, outputs in moments.items()
    }
    return figures.tsne_grid(features, np.concatenate(labels), evidence.classes)


def _latest(images: Path) -> dict[str, Path]:
    """Each picture by its name. Of a series `NAME_STEP.png`, the last."""
    files = sorted(images.glob("[!.]*.png"))
    return {file.stem.rpartition("_")[0] if file.stem[-7:].isdecimal() else file.stem: file for file in files}


def _as_yaml(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100)
