"""`train_many`: the Python form of `uda-train -m`."""

import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import Any

from uda_lightning.errors import Interrupted, UdaError, unknown
from uda_lightning.evaluation.selection import RULES
from uda_lightning.files import exclusive, fingerprint
from uda_lightning.report.comparison import gather, grouped
from uda_lightning.report.comparison_tables import as_markdown, overview
from uda_lightning.run.config import GROUPS, Config
from uda_lightning.run.folder import Run
from uda_lightning.run.launch import started_by_launcher
from uda_lightning.run.overrides import as_override, key_of
from uda_lightning.sweep.capacity import slots, this_machine
from uda_lightning.sweep.display import Display
from uda_lightning.sweep.grid import MOST_JOBS, axes_of, swept
from uda_lightning.sweep.jobs import Job, Outcome, configure_grid, identity, job_in, stamp_inputs
from uda_lightning.sweep.launchers import check_launcher, is_for_hydra, run_on_launcher
from uda_lightning.sweep.pool import run_here
from uda_lightning.sweep.search import STUDY_KEYS, Best, Study
from uda_lightning.sweep.space import is_range

# Agreement with a run's own checkpoints says nothing about which run is better.
OBJECTIVES = (*(rule for rule in RULES if rule != "ensemble"), "oracle")
TRIALS_AT_ONCE_ON_A_CLUSTER = 4


@dataclass
class Sweep:
    """What became of each job."""

    folder: Path
    outcomes: list[Outcome]
    best: list[Best] = field(default_factory=list)  # of each study, in a search

    @property
    def runs(self) -> list[Run]:
        return list(dict.fromkeys(outcome.run for outcome in self.outcomes if outcome.finished and outcome.run))

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.state in ("failed", "interrupted")]

    @property
    def skipped(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.state == "skipped"]

    def _repr_markdown_(self) -> str:
        table = overview(gather(run.folder for run in self.runs))
        table.notes.extend(f"{one.name} ({one.state}): {one.reason}" for one in (*self.skipped, *self.failures))
        return as_markdown(table)


def train_many(*overrides: str, config_dirs: Sequence[str | Path] = (), **settings: Any) -> Sweep:
    """Train every combination, in parallel. With `sweep.trials=N`, search instead.

    >>> train_many("optimizer.lr=1e-3,2e-3", method=["dann", "mcd"], seed=range(3), out="runs/sweep").runs

    Jobs that fail are in `failures`; they raise nothing.
    """
    given = [*overrides, *(_written(key, value) for key, value in settings.items())]
    folders = [Path(folder) for folder in config_dirs]
    if started_by_launcher():
        raise UdaError("Every rank would repeat the sweep. Start it once, with trainer.devices= or hydra/launcher=.")
    if any(key_of(override) == "resume" for override in given):
        raise UdaError("A sweep takes no resume=. Run its command again, and it continues where it stopped.")
    launcher = [override for override in given if is_for_hydra(override)]
    given = [override for override in given if not is_for_hydra(override)]
    if launcher:
        check_launcher(launcher)
    searching = any(key_of(override) == "sweep.trials" and override != "sweep.trials=null" for override in given)
    ranges = [one for one in given if searching and key_of(one) not in (*STUDY_KEYS, "seed") and is_range(one)]

    axes = axes_of([override for override in given if override not in ranges], folders)
    grid, skipped = configure_grid(axes, folders)
    configs = [config for _, config in grid]
    _check_settings(configs[0]["sweep"])
    sweep = Sweep(Path(configs[0]["out"] or _default_folder(given)).expanduser(), skipped)
    stamp_inputs(configs, sweep.folder)
    if configs[0]["sweep"]["trials"] is None:
        _run_grid(sweep, configs, swept(axes), launcher)
        return sweep
    if not find_spec("optuna"):
        raise UdaError("A search needs Optuna: pip install 'uda-lightning[search]'")
    space = {key_of(override): override.partition("=")[2] for override in ranges}
    over_seeds = grouped(grid, lambda point: identity(point[1] | {"seed": 0})).values()
    _search(sweep, [Study(sweep.folder, seeds, space, swept(axes), folders) for seeds in over_seeds], launcher)
    return sweep


def _written(key: str, value: Any) -> str:
    """A list, tuple or range is swept."""
    values = value if isinstance(value, list | tuple | range) else [value]
    return f"{key}=" + ",".join(
        str(one) if key in GROUPS else as_override(key, one).partition("=")[2] for one in values
    )


def _check_settings(settings: Config) -> None:
    for key in ("jobs", "trials"):
        if settings[key] is not None and not (type(settings[key]) is int and 1 <= settings[key] <= MOST_JOBS):
            raise UdaError(f"sweep.{key} must be a whole number from 1 to {MOST_JOBS:,}, not {settings[key]}.")
    if settings["objective"] not in (None, *OBJECTIVES):
        raise unknown("sweep.objective", settings["objective"], OBJECTIVES)


def _default_folder(overrides: Sequence[str]) -> str:
    """The same for the same command, so that running it again continues it."""
    essential = (one for one in overrides if not key_of(one).startswith(("sweep.", "logger", "trainer.max_time")))
    return f"runs/sweep-{fingerprint(sorted(essential))[:6]}"


def _run_grid(sweep: Sweep, configs: Sequence[Config], shown: Sequence[str], launcher: Sequence[str]) -> None:
    jobs = [job_in(sweep.folder, config, shown) for config in {identity(one): one for one in configs}.values()]
    pending = [job for job in jobs if not job.run.finished]
    sweep.outcomes += [Outcome(job.name, "finished before", run=job.run) for job in jobs if job not in pending]
    if pending:
        # Sized by the whole grid, so that a job continues with the threads, and so the arithmetic, that it began with.
        _run(sweep, iter(pending), len(pending), configs, len(jobs), launcher, lambda _: None)
    order = {job.name: number for number, job in enumerate(jobs)}
    sweep.outcomes.sort(key=lambda outcome: order.get(outcome.name, -1))


def _search(sweep: Sweep, studies: Sequence[Study], launcher: Sequence[str]) -> None:
    def record(outcome: Outcome) -> None:
        for study in studies:
            study.record(outcome)

    refusal = f"Another search is running in {sweep.folder}. Wait for it, or choose another out=."
    with exclusive(sweep.folder / ".studies.lock", refusal):
        for study in studies:
            study.open()
        configs = [config for study in studies for _, config in study.seeds]
        if count := sum(study.jobs_left for study in studies):
            jobs = chain.from_iterable(study.jobs() for study in studies)
            _run(sweep, jobs, count, configs, len(configs) * studies[0].budget, launcher, record)
        sweep.best = [best for study in studies if (best := study.best())]


def _run(
    sweep: Sweep,
    jobs: Iterator[Job],
    count: int,
    configs: Sequence[Config],
    size: int,
    launcher: Sequence[str],
    then: Callable[[Outcome], None],
) -> None:
    """Run the `count` jobs that are left of a sweep of `size` jobs like `configs`."""
    display, settings = Display(count), configs[0]["sweep"]

    def on_outcome(outcome: Outcome) -> None:
        sweep.outcomes.append(outcome)
        display.end(outcome)
        then(outcome)

    sweep.folder.mkdir(parents=True, exist_ok=True)
    try:
        with display:
            if not launcher:
                return run_here(jobs, slots(this_machine(configs), configs, size), display.step, on_outcome)
            at_once = settings["jobs"] or (TRIALS_AT_ONCE_ON_A_CLUSTER if settings["trials"] else count)
            while batch := list(islice(jobs, at_once)):
                for job in batch:
                    display.step(job, None)
                run_on_launcher(batch, launcher, on_outcome)
    except (KeyboardInterrupt, Interrupted) as stop:
        state = (
            "Jobs that a cluster has taken may go on" if launcher else f"The jobs so far are saved in {sweep.folder}"
        )
        message = f"Stopped. {state}. Run the same command again to continue."
        raise Interrupted(message, getattr(stop, "signal", signal.SIGINT)) from None
