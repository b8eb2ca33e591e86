"""The manual's commands stay valid, and its examples of extending run."""

import re
import shlex
import sys
from pathlib import Path

import pytest
import yaml

from uda_lightning import Run
from uda_lightning.cli.train import main, parser
from uda_lightning.run.build import check_combination
from uda_lightning.run.config import compose
from uda_lightning.run.overrides import key_of
from uda_lightning.sweep.grid import axes_of, combinations
from uda_lightning.sweep.launchers import is_for_hydra

REPOSITORY = Path(__file__).parents[1]
EXTENDING = REPOSITORY / "docs" / "extending.md"


def training_commands(*pages):
    text = "\n".join(page.read_text("utf-8") for page in pages).replace("\\\n", "")
    return sorted(set(re.findall(r"^uda-train (.*)", text, re.MULTILINE)))


@pytest.mark.parametrize(
    "command", training_commands(REPOSITORY / "README.md", *set((REPOSITORY / "docs").rglob("*.md")) - {EXTENDING})
)
def test_a_documented_command_composes(command):
    given = parser().parse_intermixed_args(shlex.split(command, comments=True))
    folders = [REPOSITORY / folder for folder in given.config_dir]
    overrides = [one for one in given.overrides if not is_for_hydra(one) and "interval(" not in one]
    config = compose(combinations(axes_of(overrides, folders))[0], folders)
    assert all(key_of(one).split(".")[0] in config for one in overrides)
    if config["backbone"]["name"] != "auto":
        check_combination(config)


def test_a_method_a_dataset_and_a_backbone_are_added_as_documented(tmp_path, monkeypatch):
    files = re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", EXTENDING.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    for name, content in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    command = max(training_commands(EXTENDING), key=len)
    monkeypatch.setattr(sys, "argv", ["uda-train", *command.split(), "steps=5", "report=false", "out=run"])
    main()
    results = Run(tmp_path / "run").results
    assert [results[group] for group in ("method", "data", "backbone")] == ["entropy", "negatives", "two_layers"]


@pytest.mark.parametrize(
    "line", ["--cfg method=dann seed=3", "method=dann --cfg seed=3", "method=dann seed=3 --cfg job"]
)
def test_cfg_may_stand_anywhere(line, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["uda-train", *line.split()])
    main()
    config = yaml.safe_load(capsys.readouterr().out)
    assert (config["method"]["name"], config["seed"]) == ("dann", 3)
