"""Send jobs through one of Hydra's launcher plugins: submitit for Slurm, or Ray."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import hydra
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException
from hydra.types import HydraContext
from omegaconf import DictConfig

from uda_lightning.errors import Interrupted, UdaError, unknown
from uda_lightning.run.folder import Run
from uda_lightning.run.overrides import key_of, quoted
from uda_lightning.sweep.jobs import Job, Outcome
from uda_lightning.sweep.pool import run_here

EXTRAS = {"submitit_local": "slurm", "submitit_slurm": "slurm", "ray": "ray"}


def is_for_hydra(override: str) -> bool:
    return key_of(override).startswith(("hydra/", "hydra."))


def check_launcher(overrides: Sequence[str]) -> None:
    for key in map(key_of, overrides):
        if not key.startswith(("hydra/launcher", "hydra.launcher.")):
            raise UdaError(
                f"{key} does not apply here. Use out= for the folder, sweep.trials= to search with Optuna, "
                "and hydra/launcher= for a cluster."
            )
    with hydra.initialize(version_base="1.3"):
        _compose(overrides)


def _compose(overrides: Sequence[str]) -> DictConfig:
    try:
        return hydra.compose(None, list(overrides), return_hydra_config=True)
    except MissingConfigException as error:
        name = str(error.missing_cfg_file).rpartition("/")[2]
        if name not in EXTRAS:
            raise unknown("hydra/launcher", name, EXTRAS) from error
        raise UdaError(
            f"hydra/launcher={name} needs its plugin: pip install 'uda-lightning[{EXTRAS[name]}]'"
        ) from error
    except HydraException as error:
        raise UdaError(f"The launcher's settings are invalid: {str(error).strip().splitlines()[0]}") from error


def run_on_launcher(jobs: Sequence[Job], overrides: Sequence[str], on_outcome: Callable[[Outcome], None]) -> None:
    """Submit all the jobs at once, and wait for them."""
    logs = jobs[0].log.parent.resolve() / "launcher"
    settings = [f"hydra.sweep.dir={quoted(str(logs))}", "hydra.job.name=uda-train", "hydra.output_subdir=null"]
    settings += ["hydra/hydra_logging=none", "hydra/job_logging=none", *overrides]
    anywhere = [replace(job, run=Run(job.run.folder.resolve())) for job in jobs]
    task = partial(_run_remotely, anywhere, [str(Path(entry).absolute()) for entry in sys.path])
    with hydra.initialize(version_base="1.3"):
        config = _compose(settings)
        context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config))
        launcher = Plugins.instance().instantiate_launcher(context, task, config)
        try:
            returns = launcher.launch([[f"+job={number}"] for number in range(len(jobs))], 0)
            outcomes = [one.return_value for one in returns]
        except Interrupted:
            raise
        except Exception as error:
            # The plugins stop waiting at the first job that the cluster loses. The others go on.
            first_line = f"{type(error).__name__}: {error}".splitlines()[0]
            reason = f"The launcher stopped waiting, and the job may still be running. {first_line} (see {logs})"
            outcomes = [Outcome(job.name, "finished" if job.run.finished else "failed", reason) for job in jobs]
    for job, outcome in zip(jobs, outcomes, strict=True):
        on_outcome(replace(outcome, run=job.run))


def _run_remotely(jobs: Sequence[Job], import_path: Sequence[str], chosen: DictConfig) -> Outcome:
    """In a process of its own, so that a crash is an outcome, and the job saves if the cluster ends this one."""
    sys.path += [entry for entry in import_path if entry not in sys.path]
    outcomes: list[Outcome] = []
    run_here(iter([jobs[chosen.job]]), [{}], lambda *_: None, outcomes.append)
    return outcomes[0]
