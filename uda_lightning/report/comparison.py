"""Gather finished runs for comparison. Only runs that differ in nothing but their seed are averaged.

Each run's `results.json` and `config.yaml` are read as plain data; nothing here imports torch.
"""

import json
import os
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import yaml

from uda_lightning import conf
from uda_lightning.errors import UdaError
from uda_lightning.evaluation.selection import DEFAULT_RULE

# Where a run is written, shown and scheduled. Every other key may change its result.
INCIDENTAL = re.compile(
    r"out|resume|report|logger|search|sweep|auto|trainer\.(enable_progress_bar|log_every_n_steps|max_time)"
)
MARKS = {
    "†": "trained on target labels",
    "‡": "oracle: its checkpoint or settings were chosen with target labels",
    "§": "scored on the images that the run adapted to",
    "!": "has warnings; see its report",
}
# A published mean over a benchmark is comparable only with a mean over all of its tasks.
BENCHMARK_TASKS = {"office31": 6, "office_caltech": 12, "office_home": 12, "pacs": 4, "vlcs": 4}
Item = TypeVar("Item")


def settings_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """What makes a run this run, by dotted key."""
    settings: dict[str, Any] = {"tuned_by_oracle": config.get("sweep", {}).get("objective") == "oracle"}

    def add(section: Mapping[str, Any], prefix: str) -> None:
        for name, value in section.items():
            if INCIDENTAL.fullmatch(key := f"{prefix}{name}"):
                continue
            if isinstance(value, Mapping):
                add(value, f"{key}.")
            else:
                settings[key] = float(value) if type(value) is int else value  # weight=1 is weight=1.0

    add(config, "")
    return settings


def marks_of(results: Mapping[str, Any], config: Mapping[str, Any]) -> str:
    protocol = results["protocol"]
    oracle = protocol["oracle_selection"] or settings_of(config)["tuned_by_oracle"]
    transductive = protocol["scored_on_adaptation_images"] and results["target"]
    applies = (protocol["supervised"], oracle, transductive, results["warnings"])
    return "".join(mark for mark, holds in zip(MARKS, applies, strict=True) if holds)


@dataclass(frozen=True)
class Record:
    """One finished run. `scores` are percentages, except for `seconds` and the label-free score."""

    folder: Path | None  # None for a mean over a benchmark's tasks
    task: str
    method: str
    backbone: str
    metric: str
    seed: int
    marks: str
    settings: dict[str, Any]
    scores: dict[str, float]


class Summary(NamedTuple):
    mean: float
    spread: float | None  # sample standard deviation over seeds
    seeds: int


@dataclass
class Cell:
    """One configuration on one task, over its seeds."""

    records: list[Record]
    variant: dict[str, Any] = field(default_factory=dict)  # what tells it from the method's other cells on the task
    published: tuple[float, str] | None = None  # the score, and the network that reached it

    @property
    def first(self) -> Record:
        return self.records[0]

    @property
    def marks(self) -> str:
        return "".join(mark for mark in MARKS if any(mark in record.marks for record in self.records))

    @property
    def label(self) -> str:
        return " ".join([self.first.method, *(f"{key}={shown(value)}" for key, value in self.variant.items())])

    def summary(self, score: str) -> Summary | None:
        values = [record.scores[score] for record in self.records if score in record.scores]
        if not values:
            return None
        return Summary(statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None, len(values))


@dataclass(frozen=True)
class Comparison:
    cells: list[Cell]
    left_out: list[str]


def shown(value: Any) -> str:
    text = f"{value:.12g}" if isinstance(value, float) else value if isinstance(value, str) else json.dumps(value)
    return printable(text)


def printable(text: object) -> str:
    """A name can hold line breaks, or codes that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def grouped(items: Iterable[Item], key: Callable[[Item], Any]) -> dict[Any, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def gather(folders: Iterable[str | Path]) -> Comparison:
    """Every finished run in or under the folders."""
    records, left_out = [], []
    for folder in _run_folders(folders):
        try:
            records.append(_read(folder))
        except FileNotFoundError:
            left_out.append(f"{printable(folder)} has not finished.")
        except (OSError, ValueError, yaml.YAMLError, LookupError, TypeError, AttributeError, RecursionError):
            left_out.append(f"{printable(folder)} has a damaged results.json or config.yaml, or one of another format.")

    cells = []
    for alike in grouped(records, lambda record: (record.task, _key(record.settings))).values():
        by_seed = grouped(sorted(alike, key=lambda record: record.seed), lambda record: record.seed).values()
        left_out += [
            f"{printable(copy.folder)} repeats {printable(one.folder)}." for one, *rest in by_seed for copy in rest
        ]
        cells.append(Cell([one for one, *_ in by_seed], published=_published(alike[0].method).get(alike[0].task)))
    _tell_apart(cells)
    cells += _benchmark_means(cells)
    order = {"source_only": 0, "finetune": 2, "target_only": 3}
    return Comparison(sorted(cells, key=lambda cell: (order.get(cell.first.method, 1), cell.label)), left_out)


def _run_folders(tops: Iterable[str | Path]) -> list[Path]:
    found = {}
    for top in (Path(top).expanduser() for top in tops):
        if not top.is_dir():
            raise UdaError(f"{top} is not a folder. Give the `out` folder of a sweep, or any folder that holds runs.")
        for folder, children, files in os.walk(top):
            if "config.yaml" in files and {"results.json", ".lock", "checkpoints"} & {*files, *children}:
                found[Path(folder).resolve()] = Path(folder)
    return sorted(found.values())


def _read(folder: Path) -> Record:
    results = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    config = yaml.safe_load((folder / "config.yaml").read_text(encoding="utf-8"))
    if results["format"] != 1:
        raise ValueError(results["format"])
    metric = results["metric"]
    sections = {name: results[name] for name in ("target", "last", "oracle")}
    sections["label_free"] = results["label_free_choice"]["target"]
    scores = {name: 100 * float(section[metric]) for name, section in sections.items() if section}
    scores |= {"seconds": float(results["seconds"]["train"]), DEFAULT_RULE: float(results["label_free"][DEFAULT_RULE])}
    settings = json.loads(_key(settings_of(config)))
    del settings["seed"]
    task, method, backbone = (printable(results[key]) for key in ("task", "method", "backbone"))
    seed, marks = int(results["seed"]), marks_of(results, config)
    return Record(folder, task, method, backbone, printable(metric), seed, marks, settings, scores)


def _key(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)


@cache
def _published(method: str) -> dict[str, tuple[float, str]]:
    files = (file for root in conf.__path__ for file in Path(root, "published").glob("*.yaml") if file.stem == method)
    entries = next((yaml.safe_load(file.read_text(encoding="utf-8")) for file in files), None) or {}
    return {task: (entry["score"], entry["network"]) for task, entry in entries.items()}


def _tell_apart(cells: Sequence[Cell]) -> None:
    """Name the backbone and experiment where a task has several, and then whatever else still differs."""
    for key, name in (("backbone.name", "backbone"), ("experiment", "experiment")):
        tasks = grouped(cells, lambda cell: cell.first.task).values()
        if any(len({_key(cell.first.settings.get(key)) for cell in task}) > 1 for task in tasks):
            for cell in cells:
                cell.variant |= {name: value} if (value := cell.first.settings.get(key)) else {}
    for alike in grouped(cells, lambda cell: (cell.first.task, cell.label)).values():
        keys = sorted({key for cell in alike for key in cell.first.settings})
        differing = [key for key in keys if len({_key(cell.first.settings.get(key)) for cell in alike}) > 1]
        # Other settings often change the images' fingerprints too, and say more.
        telling = [key for key in differing if not key.startswith("fingerprints")]
        if len({_key([cell.first.settings.get(key) for key in telling]) for cell in alike}) < len(alike):
            telling = differing
        for cell in alike:
            cell.variant |= {key: cell.first.settings.get(key) for key in telling}


def _benchmark_means(cells: Sequence[Cell]) -> list[Cell]:
    """Each seed's mean over the tasks of a benchmark, where one configuration has run on all of them."""

    def apart_from_domains(cell: Cell) -> str:
        domains = ("data.source", "data.target", "fingerprints")
        return _key({key: value for key, value in cell.first.settings.items() if not key.startswith(domains)})

    means = []
    for alike in grouped(cells, apart_from_domains).values():
        first, benchmark = alike[0].first, alike[0].first.task.partition(":")[0]
        # The published protocol pools the other domains in PACS and VLCS, and takes one source elsewhere.
        standard = {cell.first.task for cell in alike if ("+" in cell.first.task) == (benchmark in ("pacs", "vlcs"))}
        if not len(alike) == len(standard) == BENCHMARK_TASKS.get(benchmark):
            continue
        records = []
        for seed, runs in grouped((record for cell in alike for record in cell.records), lambda one: one.seed).items():
            if len(runs) == len(alike):
                shared = [name for name in first.scores if all(name in run.scores for run in runs)]
                scores = {name: statistics.fmean(run.scores[name] for run in runs) for name in shared}
                task, marks = f"{benchmark} mean", "".join(run.marks for run in runs)
                records.append(replace(first, folder=None, task=task, seed=seed, marks=marks, scores=scores))
        if records:
            means.append(Cell(records, alike[0].variant, _published(first.method).get(benchmark)))
    return means
