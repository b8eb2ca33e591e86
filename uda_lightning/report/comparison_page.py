"""A comparison of runs as one self-contained page, with plots and links to the runs' own reports."""

import base64
import io
import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from urllib.parse import quote

import matplotlib
from jinja2 import Environment, FileSystemLoader
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uda_lightning.evaluation.selection import DEFAULT_RULE
from uda_lightning.report.comparison import Cell, Comparison, grouped, shown
from uda_lightning.report.comparison_tables import by_task, tables

MOST_PLOTS = 60
MOST_NAMED_POINTS = 40


def time_plots(comparison: Comparison) -> Iterator[Figure]:
    """For each task, every method's score against its training time."""
    for task, cells in grouped(by_task(comparison), lambda cell: cell.first.task).items():
        figure, axes, score = _canvas(task, cells, "training time (s)")
        for cell in cells:
            seconds, value = cell.summary("seconds"), cell.summary(score)
            assert seconds and value
            axes.errorbar(seconds.mean, value.mean, value.spread, fmt="o", capsize=3)
            if len(cells) <= MOST_NAMED_POINTS:
                name, point = f"{cell.label[:40]} {cell.marks}", (seconds.mean, value.mean)
                axes.annotate(name, point, (4, 4), textcoords="offset points", fontsize=7, parse_math=False)
        axes.margins(x=0.2, y=0.1)
        yield figure


def effect_plots(comparison: Comparison) -> Iterator[Figure]:
    """For each setting that varies within a method and task, the score against its value."""
    for (task, method), cells in grouped(
        by_task(comparison), lambda cell: (cell.first.task, cell.first.method)
    ).items():
        for key in dict.fromkeys(key for cell in cells for key in cell.variant):
            having = [cell for cell in cells if key in cell.variant]
            values = [cell.variant[key] for cell in having]
            if len(set(map(shown, values))) < 2:
                continue
            marks = "".join(dict.fromkeys(mark for cell in having for mark in cell.marks))
            figure, axes, score = _canvas(f"{method} on {task} {marks}", having, key)
            if not all(isinstance(value, float) for value in values):
                names = sorted(set(map(shown, values)))
                axes.set_xticks(range(len(names)), [name[-20:] for name in names], parse_math=False)
                values = [names.index(shown(value)) for value in values]
            elif 0 < 10 * min(values) <= max(values):
                axes.set_xscale("log")
            for cell, value in zip(having, values, strict=True):
                summary = cell.summary(score)
                assert summary
                axes.errorbar(value, summary.mean, summary.spread, fmt="o", color="C0", capsize=3)
            yield figure


def _canvas(title: str, cells: Sequence[Cell], across: str) -> tuple[Figure, Axes, str]:
    """Empty axes, and the score that goes up: the label-free one where a target has no labels."""
    labelled = all(cell.summary("target") for cell in cells)
    up = f"target {cells[0].first.metric.replace('_', ' ')} (%)" if labelled else f"{DEFAULT_RULE} (label-free)"
    figure = Figure((5.5, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.set_title(title, parse_math=False, fontsize=10)
    axes.set_xlabel(across, parse_math=False)
    axes.set_ylabel(up, parse_math=False)
    axes.grid(alpha=0.3)
    axes.locator_params("x", nbins=5)
    return figure, axes, "target" if labelled else DEFAULT_RULE


def as_html(comparison: Comparison, folder: Path) -> str:
    """The page, with links that work from `folder`."""

    def link(run: Path) -> str:
        file = run / "report.html" if (run / "report.html").exists() else run / "results.json"
        return quote(os.fsencode(os.path.relpath(file.resolve(), folder.resolve())))

    links = [[(run.seed, link(run.folder)) for run in cell.records if run.folder] for cell in by_task(comparison)]
    plots = {"Score against time": time_plots(comparison), "Effects of settings": effect_plots(comparison)}
    images = {title: [_embedded(figure) for figure in islice(figures, MOST_PLOTS)] for title, figures in plots.items()}
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    return environment.get_template("comparison.html.jinja").render(
        tables=tables(comparison), links=links, images=images, most_plots=MOST_PLOTS
    )


def _embedded(figure: Figure) -> tuple[str, str]:
    file = io.BytesIO()
    # The browser draws the text, so names in any script show.
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    return figure.axes[0].get_title(), f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"
