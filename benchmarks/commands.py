"""Seconds for each command on a small and a ten times larger folder, from the shell and from Python.

Training takes one step, so its rows show all that surrounds the steps: listing, decoding, validating, labelling the
target and saving. The Python columns leave out importing the libraries.
"""

import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from predict import write_digits, write_photos

INPUTS = {
    "digits": (write_digits, 2000, "backbone=compact data.size=32 data.channels=1"),
    "photos": (write_photos, 200, "backbone=compact data.size=96"),
}


def commands(data: Path, settings: str) -> dict[str, str]:
    train = f"train data=folders data.source={data}/source data.target={data}/target {settings} steps=1 method=dann"
    return {
        "train, empty cache": f"{train} report=false out=runs/cold",
        "train, cached": f"{train} report=false out=runs/warm",
        "train, cached, with the report": f"{train} out=runs/full",
        "predict": f"predict run=runs/warm images={data}/target out=labels.csv",
        "export, ONNX": "export run=runs/warm out=model.onnx",
        "report": "report runs=runs",
    }


def from_shell(name: str, arguments: list[str]) -> None:
    subprocess.run([Path(sys.executable).with_name(f"uda-{name}"), *arguments], check=True, capture_output=True)


def from_python(name: str, arguments: list[str]) -> None:
    unseen = io.StringIO()
    with patch.object(sys, "argv", [name, *arguments]), redirect_stdout(unseen), redirect_stderr(unseen):
        import_module(f"uda_lightning.cli.{name}").main()


def column(lines: dict[str, str], shell: bool) -> Iterator[float]:
    with tempfile.TemporaryDirectory() as empty, chdir(empty), patch.dict(os.environ, UDA_CACHE_DIR=empty):
        for name, *arguments in map(str.split, lines.values()):
            started = time.perf_counter()
            (from_shell if shell else from_python)(name, arguments)
            yield time.perf_counter() - started


def main() -> None:
    for kind, (write, small, settings) in INPUTS.items():
        columns = {}
        for count in (small, 10 * small):
            with tempfile.TemporaryDirectory() as data:
                for side, size in (("source", count // 2), ("target", count)):
                    for name in "01":
                        Path(data, side, name).mkdir(parents=True)
                    write(Path(data, side), size)
                lines = commands(Path(data), settings)
                if not columns:
                    list(column(lines, shell=False))  # imports everything
                for interface in ("shell", "Python"):
                    columns[f"{count:,}, {interface}"] = list(column(lines, shell=interface == "shell"))
        print(f"\n| {kind} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
        for title, *seconds in zip(lines, *columns.values(), strict=True):
            print(f"| {title} | {' | '.join(f'{one:.1f}' for one in seconds)} |", flush=True)


if __name__ == "__main__":
    main()
