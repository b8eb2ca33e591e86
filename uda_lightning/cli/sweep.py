"""`uda-train -m`: run a sweep, and close it with a table and what did not finish."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from uda_lightning.errors import UdaError
from uda_lightning.report.comparison import gather, grouped, printable
from uda_lightning.report.comparison_tables import overview, print_table
from uda_lightning.sweep.api import train_many


def run_sweep(overrides: Sequence[str], config_dirs: Sequence[Path]) -> None:
    sweep = train_many(*overrides, config_dirs=config_dirs)
    runs = list(dict.fromkeys([*sweep.runs, *(run for best in sweep.best for run in best.runs)]))
    if runs:
        print_table(overview(gather(run.folder for run in runs)))
    for run in runs:
        for warning in run.results["warnings"]:
            print(printable(f"Warning from {run.folder.name}: {warning}"))
    for best in sweep.best:
        print(best)
    problems = grouped((*sweep.skipped, *sweep.failures), lambda outcome: (outcome.state, outcome.reason))
    for (state, reason), outcomes in problems.items():
        lines = [f"{state.capitalize()}: {reason}", *(f"  {outcome.name}" for outcome in outcomes)]
        print(*map(printable, lines), sep="\n")

    folder = shlex.quote(str(sweep.folder))
    if any(sweep.folder.glob("*/wandb/offline-run-*")):
        print(f"W&B ran offline. To upload the runs: wandb login && wandb sync {folder}/*/wandb/offline-run-*")
    if not runs and not sweep.failures:
        raise UdaError("No job of this sweep could run.")
    counts = [f"{len(alike)} {state}" for state, alike in grouped(sweep.outcomes, lambda one: one.state).items()]
    print(f"Jobs: {', '.join(counts) or 'none left'}." + (f" To compare them: uda-report runs={folder}" * bool(runs)))
    if sweep.failures:
        raise UdaError(f"{len(sweep.failures)} of the sweep's {len(sweep.outcomes)} jobs did not finish.")
