"""The charts of a run, as matplotlib figures. They use no pyplot, so they need no display and leave no state behind."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from uda_lightning.files import atomic

FONT = "DejaVu Sans"
DPI = 110
LONGEST_NAME = 22
# With more classes than these, a legend or an axis shows no names.
NAMES_IN_LEGEND, NAMES_ON_AXIS = 20, 65
TSNE_WIDTH = 50


class Features(NamedTuple):
    """Rows of both domains, at one moment of a run."""

    source: np.ndarray
    target: np.ndarray


def style(names: Sequence[str] = ()) -> AbstractContextManager[None]:
    """Draw and save inside this block: `$` stays text, and `names` get any installed font that has their script."""
    return mpl.rc_context(
        {
            "text.parse_math": False,
            "text.usetex": False,
            "font.family": _fonts_for("".join(names)),
            "font.size": 9,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 10,
            "legend.frameon": False,
        }
    )


def _fonts_for(text: str) -> list[str]:
    families, missing = [FONT], _lacking(FONT, set(text))
    regular = {font.name for font in font_manager.fontManager.ttflist if (font.weight, font.style) == (400, "normal")}
    for family in sorted(regular):
        # Last Resort has a placeholder for every character.
        if missing and "Last" not in family and (left := _lacking(family, missing)) != missing:
            families.append(family)
            missing = left
    return families


def _lacking(family: str, characters: set[str]) -> set[str]:
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[family])))
    return {character for character in characters if not font.get_char_index(ord(character))}


def legible(names: Sequence[str]) -> list[str]:
    """Names cut to length. One that no installed font can draw becomes its number, which the page explains."""
    missing = set("".join(names))
    for family in mpl.rcParams["font.family"]:
        missing = _lacking(family, missing)
    short = (name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…" for name in names)
    return [f"#{number}" if missing.intersection(name) else name for number, name in enumerate(short)]


def new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), DPI, layout="constrained")


def save(figure: Figure, path: Path) -> None:
    with atomic(path) as partial:
        figure.savefig(partial, dpi=DPI)


def tsne(features: ArrayLike) -> np.ndarray:
    """(N, D) features as (N, 2) points, the same each time."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    rows = np.asarray(features, np.float32)
    if len(rows) < 4 or rows.shape[1] < 2 or not np.ptp(rows, axis=0).any():
        return np.zeros((len(rows), 2))
    if min(rows.shape) > TSNE_WIDTH:
        rows = PCA(TSNE_WIDTH, random_state=0).fit_transform(rows)
    return TSNE(perplexity=min(25, (len(rows) - 1) / 3), max_iter=350, angle=0.8, random_state=0).fit_transform(rows)


def colours(count: int) -> np.ndarray:
    if count <= 20:
        return mpl.colormaps["tab20"](np.r_[0:20:2, 1:20:2][:count])
    return mpl.colormaps["turbo"](np.arange(count) * 0.618034 % 1)  # neighbours in the list lie far apart


def scatter(axes: Axes, points: np.ndarray, groups: np.ndarray, names: Sequence[str], legend: bool = True) -> None:
    """Points coloured by their index into `names`, in a mixed order so that no group hides another."""
    order, palette = np.random.default_rng(0).permutation(len(points)), colours(len(names))
    x, y = points[order].T
    axes.scatter(x, y, c=palette[np.asarray(groups, int)[order]], s=10, alpha=0.8, linewidths=0)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color="0.85")
    if legend and len(names) <= NAMES_IN_LEGEND:
        dots = [Line2D([], [], linestyle="", marker="o", color=colour) for colour in palette]
        # Labels are set afterwards, because a legend drops those that start with an underscore.
        key = axes.legend(dots, ["."] * len(dots), loc="upper left", bbox_to_anchor=(1, 1), labelspacing=0.2)
        for text, name in zip(key.get_texts(), legible(names), strict=True):
            text.set_text(name)


def tsne_grid(moments: Mapping[str, Features], labels: np.ndarray, classes: Sequence[str]) -> Figure:
    """A column for each moment: by domain above, by class below. `labels` has the source's, then the target's."""
    figure = new_figure(4.4 * len(moments) + 1.2, 7.4)
    grid = figure.subplots(2, len(moments), squeeze=False)
    for (by_domain, by_class), (title, features) in zip(grid.T, moments.items(), strict=True):
        points, last = tsne(np.concatenate(features)), by_domain is grid[0, -1]
        scatter(by_domain, points, np.arange(len(points)) >= len(features.source), ["source", "target"], last)
        scatter(by_class, points, labels, classes, last)
        by_domain.set_title(f"{title}, by domain")
        by_class.set_title(f"{title}, by class")
    return figure


def curves(history: Sequence[Mapping[str, Any]], metric: str, selected: int) -> Figure:
    """From the rows of `metrics.csv`. Grey lines part the stages, and a dashed one marks the delivered step."""
    columns = dict.fromkeys(key for row in history for key in row)
    panels = {
        "Losses": {key: key.removeprefix("loss/") for key in columns if key.startswith("loss/")},
        "Scores with labels": {
            f"target/{metric}": f"target {metric.replace('_', ' ')}",
            "label_free/source_validation": "held-out source accuracy",
        },
        "Scores without labels": {f"label_free/{name}": name for name in ("bnm", "class_ami", "ensemble")},
    }
    panels = {title: lines for title, lines in panels.items() if columns.keys() & lines}
    figure = new_figure(10, 3)
    for axes, (title, lines) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        for key, label in lines.items():
            if points := [(row["step"], row[key]) for row in history if key in row]:
                axes.plot(*zip(*points, strict=True), label=label, linewidth=1.2, marker="." * (len(points) < 30))
        for row, following in pairwise(history):
            if row["stage"] != following["stage"]:
                axes.axvline(row["step"], color="0.8", linewidth=1, zorder=0)
        axes.axvline(selected, color="0.4", linewidth=1, linestyle="--", zorder=0)
        axes.set(title=title, xlabel="step", xlim=(0, None))
        axes.locator_params(nbins=5)
        axes.legend(fontsize=8)
        if title == "Scores with labels":
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.set_ylim(top=min(axes.get_ylim()[1], 1.005))
    return figure


def class_shares(shares: Mapping[str, np.ndarray], classes: Sequence[str]) -> Figure:
    """Each class's share under several headings. Many classes are sorted by the last one, and drawn as lines."""
    figure = new_figure(10, 3.2)
    axes, places = figure.subplots(), np.arange(len(classes))
    if len(classes) <= NAMES_ON_AXIS:
        width = 0.8 / len(shares)
        for number, (label, values) in enumerate(shares.items()):
            axes.bar(places - 0.4 + (number + 0.5) * width, values, width, label=label)
        _name_ticks(axes.xaxis, classes)
    else:
        order = np.argsort(-list(shares.values())[-1], kind="stable")
        for label, values in shares.items():
            axes.plot(values[order], label=label, linewidth=1, drawstyle="steps-mid")
        axes.set(xlabel="classes, from the most to the least predicted", ylim=(0, None))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=len(shares))
    return figure


def confusion(counts: np.ndarray, classes: Sequence[str]) -> Figure:
    """Each row shows where the samples of one true class went."""
    side = float(np.clip(2.5 + 0.3 * len(classes), 4, 9))
    figure, shares = new_figure(side + 1, side), counts / counts.sum(1, keepdims=True).clip(1)
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    figure.colorbar(image, shrink=0.6, format=PercentFormatter(1), label="share of the true class")
    axes.set(xlabel="predicted class", ylabel="true class")
    if len(classes) <= NAMES_ON_AXIS:
        _name_ticks(axes.xaxis, classes)
        _name_ticks(axes.yaxis, classes)
    if len(classes) <= NAMES_IN_LEGEND:
        for row, column in np.argwhere(shares >= 0.005):
            share = shares[row, column]
            colour = "white" if share > 0.55 else "black"
            axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=colour, in_layout=False)
    return figure


def _name_ticks(axis: Any, classes: Sequence[str]) -> None:
    names = legible(classes)
    room = 8 * axis.figure.get_figwidth() / len(names)  # in characters
    upright = axis.axis_name == "x" and max(map(len, names)) > max(2, room)
    axis.set_ticks(range(len(names)), names, rotation=90 * upright, fontsize=9 if len(names) <= 35 else 7)
