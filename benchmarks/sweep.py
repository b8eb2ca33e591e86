"""A 12-job sweep on the embedded data, against the same jobs as 12 separate commands.

Overrides given here go to every job: `python benchmarks/sweep.py steps=2000`.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import print_comparison

from uda_lightning.report.comparison_tables import markdown

METHODS, SEEDS = ("source_only", "dann", "adda", "mcc"), ("0", "1", "2")
SETTINGS = ("data=fonts_optdigits", "steps=600", *sys.argv[1:])


def uda_train(*arguments: str, cache: Path) -> None:
    command = [sys.executable, "-m", "uda_lightning.cli.train", *SETTINGS, *arguments]
    subprocess.run(command, env=os.environ | {"UDA_CACHE_DIR": str(cache)}, stdout=subprocess.DEVNULL, check=True)


def separately(out: Path, cache: Path) -> None:
    for method in METHODS:
        for seed in SEEDS:
            uda_train(f"method={method}", f"seed={seed}", f"out={out / method / seed}", cache=cache)


def as_a_sweep(out: Path, cache: Path) -> None:
    uda_train("-m", f"method={','.join(METHODS)}", f"seed={','.join(SEEDS)}", f"out={out}", cache=cache)


def main() -> None:
    seconds, tables = {}, {}
    for name, run in (("12 separate commands", separately), ("one sweep", as_a_sweep)):
        with tempfile.TemporaryDirectory() as folder:
            out, cache = Path(folder, "runs"), Path(folder, "cache")
            # Each side starts with decoded images in its cache, and with none of the other's pre-training.
            uda_train("method=source_only", "steps=1", "report=false", f"out={folder}/warm-up", cache=cache)
            started = time.perf_counter()
            run(out, cache)
            seconds[name], tables[name] = time.perf_counter() - started, markdown([out])
    print_comparison(f"{len(METHODS)} methods x {len(SEEDS)} seeds, {' '.join(SETTINGS)}", seconds, unit="seconds")
    for name, table in tables.items():
        print(f"\n{name}:\n\n{table}")


if __name__ == "__main__":
    main()
