"""The chart of `uda-distance`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from uda_lightning.report.figures import save, style


def plot_distances(runs: Sequence[Mapping[str, Any]], path: Path) -> None:
    """Runs side by side: the pairs of sources, and the target against every mixture of them."""
    pairs = ["\n".join(pair["sources"]) for pair in runs[0]["pairs"]]
    with style(pairs):
        figure = Figure((9, 3.5), layout="constrained")
        between, mixed = figure.subplots(1, 2, sharey=True)
        width = 0.8 / len(runs)
        for number, run in enumerate(runs):
            places = np.arange(len(pairs)) + (number + 0.5) * width - 0.4
            between.bar(places, [pair["distance"] for pair in run["pairs"]], width, color=f"C{number}")
            distances = sorted(mixture["distance"] for mixture in run["mixtures"])
            label = f"{run['method']} ({Path(run['run']).name})"
            mixed.plot(range(1, len(distances) + 1), distances, ".-", color=f"C{number}", label=label)
        between.set_xticks(range(len(pairs)), pairs)
        between.set(title="Between sources", ylabel="proxy A-distance", ylim=(0, 2.05))
        mixed.set(title="From the target to mixtures of the sources", xlabel="mixtures, closest first")
        mixed.legend(loc="lower right")
        save(figure, path)
