"""`train`: the Python form of `uda-train`."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from uda_lightning.errors import UdaError
from uda_lightning.run.auto import compose_with_choices
from uda_lightning.run.config import GROUPS, Config, compose, leaves
from uda_lightning.run.folder import Run
from uda_lightning.run.launch import started_by_launcher
from uda_lightning.run.overrides import as_override, key_of

# What may differ when a run continues: where and how it is computed and shown, not what.
FREE_ON_RESUME = ("trainer", "logger", "engine", "report")


def train(
    *overrides: str,
    config_dirs: Sequence[str | Path] = (),
    callbacks: Sequence[Any] = (),
    source: Any = None,
    target: Any = None,
    **settings: Any,
) -> Run:
    """Train one run, from overrides as on the command line or from keywords.

    >>> train("method=mcd", "optimizer.lr=1e-3", data="usps_mnist", steps=500).results["target"]

    `source` and `target` stand for `data.source` and `data.target`, and may be torch Datasets.
    `callbacks` go to Lightning's Trainer.
    """
    started = time.perf_counter()
    datasets: dict[str, Any] = {}
    for side, given in (("source", source), ("target", target)):
        if given is not None:
            is_name = isinstance(given, str | Path) or (isinstance(given, list) and isinstance(given[0], str | Path))
            settings[f"data.{side}"] = given if is_name else f"<{type(given).__name__}>"
            datasets |= {} if is_name else {side: given}
    written = [f"{key}={value}" if key in GROUPS else as_override(key, value) for key, value in settings.items()]
    run, config = configure([*overrides, *written], [Path(folder) for folder in config_dirs], datasets)
    if config["resume"] and run.finished:
        return run

    from uda_lightning.run.training import execute

    execute(run, config, datasets, callbacks, started)
    return run


def configure(
    overrides: Sequence[str], config_dirs: Sequence[Path] = (), datasets: Mapping[str, Any] | None = None
) -> tuple[Run, Config]:
    """A run's folder and configuration. Nothing is written."""
    resumes = [override for override in overrides if key_of(override) == "resume" and override != "resume=null"]
    if resumes:
        return _reopen(compose(resumes)["resume"], overrides, config_dirs)
    config = compose_with_choices(overrides, config_dirs, datasets or {})
    for key in config["data"].get("paths", ()):
        config["data"][key] = _absolute(config["data"][key])
    if config["method"].get("start"):
        start = Run.open(str(config["method"]["start"]))
        config["method"]["start"], config["backbone"] = str(start.folder.absolute()), start.config["backbone"]
    if not started_by_launcher():
        return Run.new(config["out"], f"{config['method']['name']}-{config['data']['name']}"), config
    if config["out"] is None:
        raise UdaError("Under torchrun or srun, give out= so that every rank uses the same folder.")
    return Run(Path(config["out"]).expanduser()), config


def _absolute(value: Any) -> Any:
    """So that the run can be resumed from any working directory."""
    if isinstance(value, list):
        return [_absolute(item) for item in value]
    path = None if value is None else Path(str(value)).expanduser()
    return str(path.absolute()) if path and path.exists() else value


def _reopen(path: str, overrides: Sequence[str], config_dirs: Sequence[Path]) -> tuple[Run, Config]:
    run = Run.open(path)
    config: Config = run.config | {"resume": str(run.folder)}
    saved = dict(leaves(config))
    free = [override for override in overrides if key_of(override).split(".")[0] in FREE_ON_RESUME]
    free = [override for override in free if key_of(override) != "trainer.max_steps"]
    for override in overrides:
        key, text = key_of(override), override.partition("=")[2]
        if override in free or key in ("resume", "out"):
            continue
        before = saved.get(f"{key}.name", saved.get(key))
        if before not in (text, _absolute(text), _scalar(text)):
            raise UdaError(f"resume= continues a run as it was, with {key}={before}. Drop {override}, or start anew.")
    if free:
        logger = [] if any(key_of(override) == "logger" for override in free) else [f"logger={saved['logger.name']}"]
        changed = compose([*logger, *free], config_dirs)
        for key in map(key_of, free):
            section, _, name = key.partition(".")
            config[section] = config[section] | {name: changed[section][name]} if name else changed[section]
    return run, config


def _scalar(text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        return yaml.safe_load(text) if text.isalnum() or text[:1] in "['\"" else text
