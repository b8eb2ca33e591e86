"""`uda-distance`."""

import json
import sys
from pathlib import Path

from uda_lightning.cli.keys import parse, switch
from uda_lightning.cli.shell import clear_errors
from uda_lightning.errors import UdaError

DESCRIPTION = """\
Measure how far apart the domains lie in a run's features, as the proxy A-distance: 0 is alike, 2 is separable.

  uda-distance run=runs/lrdg baseline=runs/erm out=distances"""
KEYS = {
    "run": "a finished run's folder",
    "baseline": "another run on the same domains, to show beside it",
    "out": "a folder for distances.json and distances.png; by default the run's",
    "trust": "true lets the runs name classes of their own, which can run any code",
}


def main() -> None:
    with clear_errors():
        values = parse("uda-distance", DESCRIPTION, KEYS, required=("run",))
        if trust := switch(values, "trust"):
            sys.path.append(str(Path.cwd()))

        from uda_lightning.files import atomic
        from uda_lightning.report.distances import plot_distances
        from uda_lightning.run.distance import domain_distances

        runs = [domain_distances(values[key], trust) for key in ("baseline", "run") if key in values]
        if len({(run["target"], *run["closest_mixture"]["weights"]) for run in runs}) > 1:
            raise UdaError("The two runs have different domains. Train both with the same data.source and data.target.")
        out = Path(values.get("out", runs[-1]["run"])).expanduser()
        with atomic(out / "distances.json") as partial:
            partial.write_text(json.dumps(runs, indent=1))
        plot_distances(runs, out / "distances.png")

        for run in runs:
            print(f"{run['method']} ({run['run']})")
            for pair in run["pairs"]:
                print(f"  {pair['distance']:.2f}  {' - '.join(pair['sources'])}")
            closest = run["closest_mixture"]
            mixture = " + ".join(f"{weight:.1f} {name}" for name, weight in closest["weights"].items())
            print(f"  {closest['distance']:.2f}  target - closest mixture: {mixture}")
        print(f"Wrote distances.json and distances.png to {out}.")


if __name__ == "__main__":
    main()
