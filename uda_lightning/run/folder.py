"""A run's folder, and the files in it."""

import csv
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, Self

import yaml

from uda_lightning.errors import UdaError
from uda_lightning.files import atomic, exclusive, remove_leftovers

FILES = (
    "images",
    "extractor.pt",
    "config.yaml",
    "results.json",
    "metrics.csv",
    "predictions.csv",
    "report.html",
    "model.pt",
    "checkpoints",
)


@dataclass(frozen=True)
class Run:
    folder: Path

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """An existing run, from its folder or any file in it."""
        path = Path(path).expanduser()
        for folder in (path, *path.parents[:2]) if path.is_file() else (path,):
            if (folder / "config.yaml").is_file():
                return cls(folder)
        raise UdaError(f"{path} is not a run's folder: it has no config.yaml. Give the `out` folder of a run.")

    @classmethod
    def new(cls, out: str | None, name: str) -> Self:
        """Where a new run will go. An existing run is never overwritten."""
        if out is None:
            stem = f"runs/{datetime.now():%Y%m%d-%H%M%S}-{name}"
            folders = (Path(f"{stem}-{number}" if number > 1 else stem) for number in count(1))
            return cls(next(folder for folder in folders if not folder.exists()))
        run = cls(Path(out).expanduser())
        run.require_unused()
        return run

    def require_unused(self) -> None:
        if self.folder.is_file():
            raise UdaError(f"out={self.folder} is a file. Give a folder.")
        if (self.folder / "config.yaml").exists():
            raise UdaError(f"{self.folder} already holds a run. Choose another out=, or use resume={self.folder}")
        if taken := [name for name in FILES if (self.folder / name).exists()]:
            raise UdaError(f"{self.folder} already holds {taken[0]}, which a run would replace. Choose another out=.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes from training in this folder."""
        refusal = f"Another process is training in {self.folder}. Wait for it, or stop it."
        with exclusive(self.folder / ".lock", refusal):
            for name in (*FILES, "checkpoints/*.ckpt", "checkpoints/*.pt", "images/*.png"):
                remove_leftovers(self.folder / name)
            yield

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoints" / "last.ckpt"

    @property
    def model(self) -> Path:
        return self.folder / "model.pt"

    @property
    def finished(self) -> bool:
        return (self.folder / "results.json").exists()

    @property
    def config(self) -> dict[str, Any]:
        return self._read("config.yaml", yaml.safe_load)

    @property
    def results(self) -> dict[str, Any]:
        return self._read("results.json", json.loads)

    @property
    def metrics(self) -> list[dict[str, Any]]:
        """The rows of `metrics.csv`, without their empty cells."""
        with (self.folder / "metrics.csv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        return [{key: cell if key == "stage" else float(cell) for key, cell in row.items() if cell} for row in rows]

    def write_config(self, config: Mapping[str, Any]) -> None:
        self.write_text("config.yaml", yaml.safe_dump(dict(config), sort_keys=False, allow_unicode=True))

    def write_results(self, results: Mapping[str, Any]) -> None:
        self.write_text("results.json", json.dumps(results, indent=2, ensure_ascii=False) + "\n")

    def write_metrics(self, rows: Sequence[Mapping[str, Any]]) -> None:
        with atomic(self.folder / "metrics.csv") as partial, partial.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
            writer.writeheader()
            writer.writerows(rows)

    def write_text(self, name: str, text: str) -> None:
        with atomic(self.folder / name) as partial:
            partial.write_text(text, encoding="utf-8", errors="backslashreplace")

    def _read(self, name: str, parse: Any) -> dict[str, Any]:
        try:
            content = parse((self.folder / name).read_text(encoding="utf-8"))
        except (OSError, ValueError, yaml.YAMLError) as error:
            raise UdaError(
                f"Cannot read {self.folder / name}: the run is unfinished or the file is damaged."
            ) from error
        if not isinstance(content, dict):
            raise UdaError(f"{self.folder / name} is damaged. Restore it, or train the run again.")
        return content
