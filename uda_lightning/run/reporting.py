"""Gather what `report.html` shows from a run that has just ended."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from matplotlib.figure import Figure
from torch import Tensor

from uda_lightning.data.splits import Domains
from uda_lightning.engine.inference import evaluating
from uda_lightning.engine.method import Method
from uda_lightning.engine.monitor import Monitor
from uda_lightning.evaluation.outputs import Outputs
from uda_lightning.report.overlays import overlay_figure
from uda_lightning.report.page import Evidence, render
from uda_lightning.run.config import Config
from uda_lightning.run.folder import Run
from uda_lightning.run.labels import Predictions
from uda_lightning.run.model import load_model


def write_report(
    run: Run,
    config: Config,
    results: Mapping[str, Any],
    monitor: Monitor,
    images: Domains,
    predictions: Predictions | None,
    after: Mapping[str, Outputs],
    confusion: Tensor | None,
) -> None:
    """This runs on rank 0 alone, so it may not call `infer`."""
    evidence = Evidence(
        results=results,
        config=config,
        history=monitor.history,
        classes=images.classes,
        before={side: Outputs(*columns) for side, columns in monitor.before.items()},
        after=after,
        pretrained=monitor.before_step > 0,
        confusion=None if confusion is None else confusion.numpy(),
        source_labels=images.source.labels if predictions else after["source"].labels.numpy(),
        target=images.target,
        predicted=predictions.indices if predictions else None,
        confidences=predictions.confidences if predictions else None,
        overlays=None if predictions else partial(_overlays, run, monitor, images),
    )
    run.write_text("report.html", render(evidence, run.folder / "images"))


def _overlays(run: Run, monitor: Monitor, images: Domains) -> Figure:
    delivered = monitor.method

    def predict(method: Method, pixels: Tensor) -> Tensor:
        with evaluating(method), delivered.autocast():
            return method(method.views.plain(pixels.to(delivered.device)))

    methods = {"delivered model": delivered}
    if monitor.before_step:
        unadapted = load_model(run.checkpoint.with_name("unadapted.pt"), trust=True).to(delivered.device)
        methods = {"before adaptation": unadapted.method} | methods
    models = {title: partial(predict, method) for title, method in methods.items()}
    return overlay_figure(images.target_test, delivered.given.facts, models)
