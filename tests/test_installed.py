"""The package as users get it: installed outside the checkout, and run in an empty folder."""

import csv
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image
from support import CLASSES, assert_same, stripes, weights

from uda_lightning import Run, train
from uda_lightning.data.splits import Shape

REPOSITORY = Path(__file__).parents[1]
SETTINGS = ["method=adda", "backbone.width=4", "data.batch_size=8", "validations=2", "trainer.accelerator=cpu"]
COMPOSE_EVERYTHING = """
from uda_lightning import conf
from uda_lightning.run.config import choices, compose
print(conf.__file__)
methods, datasets = choices("method"), choices("data")
for number in range(max(len(methods), len(datasets))):
    compose([f"method={methods[number % len(methods)]}", f"data={datasets[number % len(datasets)]}"], complete=False)
print(len(methods), len(datasets), len(choices("experiment")))
"""


def install(requirement, site):
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-compile"]
    subprocess.run([*pip, "--target", site, requirement], check=True)
    return os.environ | {"PYTHONPATH": str(site), "PATH": f"{site / 'bin'}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A copy, so that building leaves nothing in the checkout."""
    copy = tmp_path_factory.mktemp("sources")
    for name in ("uda_lightning", "conf"):
        shutil.copytree(REPOSITORY / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, copy)
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=t@example.org", "commit", "-m."],
    ):
        subprocess.run(["git", *command], cwd=copy, check=True, capture_output=True)
    return copy


@pytest.fixture(scope="module")
def installed(sources, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    wheel = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation", "-w", folder, sources]
    subprocess.run(wheel, check=True)
    return install(next(folder.glob("*.whl")), folder / "site")


def test_a_git_url_installs_every_module_and_config(sources, tmp_path):
    environment = install(f"git+{sources.as_uri()}", tmp_path / "site")
    package = tmp_path / "site" / "uda_lightning"
    for checkout, shipped in ((sources / "uda_lightning", package), (sources / "conf", package / "conf")):
        assert all((shipped / file.relative_to(checkout)).exists() for file in checkout.rglob("*.*"))
    printed = subprocess.check_output(
        [sys.executable, "-c", COMPOSE_EVERYTHING], cwd=tmp_path, env=environment, text=True
    )
    assert printed.startswith(str(package))
    assert "svhn_mnist" in subprocess.check_output(["uda-train", "--help"], cwd=tmp_path, env=environment, text=True)


def test_the_wheel_trains_in_an_empty_folder(installed, tmp_path):
    printed = subprocess.check_output(["uda-train", *SETTINGS, "steps=20"], cwd=tmp_path, env=installed, text=True)
    (folder,) = (tmp_path / "runs").iterdir()
    results = json.loads((folder / "results.json").read_text())
    assert f"{100 * results['target']['accuracy']:.2f}" in printed and not results["warnings"]
    for name in ("config.yaml", "metrics.csv", "checkpoints/last.ckpt", "predictions.csv", "report.html"):
        assert (folder / name).stat().st_size


def test_the_readmes_commands_label_two_folders(installed, tmp_path):
    images, labels = stripes(Shape(24, 24, 1), 40, 0)
    for number, (pixels, label) in enumerate(zip(images, labels, strict=True)):
        for folder in (f"labelled/{CLASSES[label]}", "unlabelled", "new"):
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels[..., 0]).save(tmp_path / folder / f"{number}.png")
    training, labelling = (line for line in (REPOSITORY / "README.md").read_text().splitlines() if "runs/mine" in line)
    for command in (f"{training} steps=20", labelling):
        subprocess.run(command.split(), cwd=tmp_path, env=installed, check=True, capture_output=True)
    for table in ("runs/mine/predictions.csv", "labels.csv"):
        rows = list(csv.DictReader((tmp_path / table).read_text().splitlines()))
        assert len(rows) == 40 and {row["label"] for row in rows} <= set(CLASSES)


def test_a_run_survives_sigterm_and_kills_at_random_moments(installed, tmp_path):
    settings = [*SETTINGS, "steps=300", "report=false", "engine.reuse_pretraining=false"]
    run, moments = Run(tmp_path / "run"), random.Random(0)

    def stamp():
        return run.checkpoint.stat().st_mtime_ns if run.checkpoint.exists() else 0

    command = ["uda-train", *settings, "out=run"]
    for number, status in ((signal.SIGTERM, 143), (signal.SIGKILL, -9), (signal.SIGKILL, -9)):
        before = stamp()
        with subprocess.Popen(command, cwd=tmp_path, env=installed, stderr=subprocess.DEVNULL) as process:
            while stamp() == before and process.poll() is None:
                time.sleep(0.005)
            time.sleep(moments.uniform(0, 0.1))
            process.send_signal(number)
        assert process.returncode == status
        command = ["uda-train", "resume=run"]
    assert_same(weights(train(resume=run.folder)), weights(train(*settings, out=tmp_path / "whole")))
