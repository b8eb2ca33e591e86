"""A sweep's jobs. A job is known by its settings, so running a sweep again finds what it left."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from uda_lightning.errors import Interrupted, UdaError
from uda_lightning.files import fingerprint
from uda_lightning.report.comparison import settings_of
from uda_lightning.run.api import configure
from uda_lightning.run.config import Config, leaves
from uda_lightning.run.folder import Run
from uda_lightning.run.overrides import key_of
from uda_lightning.sweep.grid import Axes, combinations, swept

# Mistakes if every job has them, and otherwise a setting that only some of the methods or datasets take.
PARTLY_APPLICABLE = re.compile(r"Unknown key '(?P<unknown>[^']*)'|(?P<missing>\S+) has no default here")
LONGEST_NAME = 100


@dataclass(frozen=True)
class Job:
    run: Run
    config: Config

    @property
    def name(self) -> str:
        return self.run.folder.name

    @property
    def log(self) -> Path:
        return self.run.folder.parent / "logs" / f"{self.name}.log"


@dataclass(frozen=True)
class Outcome:
    name: str
    state: Literal["finished", "finished before", "skipped", "failed", "interrupted"]
    reason: str = ""
    run: Run | None = None
    unexpected: bool = False  # its process may be unfit for more: a CUDA error, for one, never clears

    @property
    def finished(self) -> bool:
        return self.state.startswith("finished")


def configure_grid(axes: Axes, config_dirs: Sequence[Path]) -> tuple[list[tuple[list[str], Config]], list[Outcome]]:
    """The overrides and configuration of each combination, and those that are skipped. Mistakes are raised."""
    valid, skipped, errors = [], [], []
    # Reasons by the overrides that cause them, so that a misspelt key does not cost a composition for every job.
    refused: dict[frozenset[str], str] = {}
    for overrides in combinations(axes):
        name = " ".join(override for override in overrides if key_of(override) in swept(axes))
        if reason := next((reason for causes, reason in refused.items() if causes.issubset(overrides)), None):
            skipped.append(Outcome(name, "skipped", reason))
            continue
        try:
            config = configure(overrides, config_dirs)[1]
        except Interrupted:
            raise
        except UdaError as error:
            if not (match := PARTLY_APPLICABLE.match(str(error))):
                raise
            errors.append(error)
            reason = f"{match[0]} in this combination." if match["unknown"] else f"{match[0]}."
            refused[_deciding(match["unknown"] or match["missing"], overrides)] = reason
            skipped.append(Outcome(name, "skipped", reason))
            continue
        source, target = (config["data"].get(side) for side in ("source", "target"))
        if target is not None and target in (source if isinstance(source, list) else [source]):
            skipped.append(Outcome(name, "skipped", "The source is also the target."))
        else:
            valid.append((overrides, config))
    if not valid:
        raise errors[0] if errors else UdaError("The source is also the target in every job. Change one of them.")
    return valid, skipped


def _deciding(key: str, overrides: Sequence[str]) -> frozenset[str]:
    """The overrides on which it depends whether a key exists."""
    section = key.partition(".")[0]
    groups = {section, "experiment", *(("data", "method") if section in ("backbone", "augment") else ())}
    return frozenset(override for override in overrides if key_of(override) in groups)


def identity(config: Config) -> str:
    return fingerprint(settings_of(config), config["sweep"].get("inputs"))[:10]


def stamp_inputs(configs: Sequence[Config], out: Path) -> None:
    """Note what a user's own folders hold, so that a job on changed images or labels is a new job."""

    @cache
    def contents(top: Path) -> str:
        if top.is_file():
            with top.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        # Sizes but not times, which copying changes.
        files, seen = [], {out.resolve()}
        for folder, children, names in os.walk(top, followlinks=True):
            if (real := Path(folder).resolve()) in seen:
                children.clear()
                continue
            seen.add(real)
            children[:] = sorted(name for name in children if not name.startswith("."))
            paths = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
            files += [(str(path), path.stat().st_size) for path in paths if path.is_file()]
        return fingerprint(files)

    for config in configs:
        given = (config["data"][key] for key in config["data"].get("paths", ()))
        paths = [Path(str(one)) for value in given for one in (value if isinstance(value, list) else [value])]
        # `configure` has made the paths that exist absolute. The others are names, such as `fonts`.
        if stamps := [contents(path) for path in paths if path.is_absolute()]:
            config["sweep"]["inputs"] = fingerprint(stamps)


def job_in(folder: Path, config: Config, shown: Sequence[str]) -> Job:
    """The job with this configuration. A new one is named after its method, data, seed and the `shown` keys."""
    code = identity(config)
    existing = min((path for path in folder.glob(f"*-{code}") if path.is_dir()), default=None)
    run = Run(existing or folder / f"{_readable(config, shown)}-seed{config['seed']}-{code}")
    sweep = config["sweep"] | {"name": config["sweep"]["name"] or folder.resolve().name}
    return Job(run, config | {"out": str(run.folder), "sweep": sweep})


def _readable(config: Config, shown: Sequence[str]) -> str:
    values = dict(leaves(config))
    parts = [config["method"]["name"], config["data"]["name"]]
    for key in shown:
        if key not in ("method", "data", "seed"):
            value = values.get(f"{key}.name", values.get(key, ""))
            value = f"{value:g}" if isinstance(value, float) else Path(str(value)).name
            parts.append(value if key in ("backbone", "experiment") else f"{key.rpartition('.')[2]}_{value}")
    # Nothing that a shell or Hydra would need quoted.
    return "-".join(re.sub(r"[^A-Za-z0-9.-]+", "_", str(part)).strip("_.") for part in parts)[:LONGEST_NAME]
