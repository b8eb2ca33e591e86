"""Real sweeps, through the command and its workers."""

import shlex
import signal
import sys

import pytest
import torch
from commands import OWN, TRAIN, at_gate, finish, offline_runs, on_loopback_only, start
from PIL import Image
from support import CLASSES, CONFIGS, TINY, StopAt, assert_same, train_tiny, weights

from uda_lightning import Run, predict, train, train_many
from uda_lightning.errors import Interrupted
from uda_lightning.run.config import compose
from uda_lightning.sweep.jobs import job_in
from uda_lightning.sweep.worker import run_job


def runs_in(folder):
    return {path.parent.name.rpartition("-")[0]: Run(path.parent) for path in sorted(folder.glob("*/config.yaml"))}


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """The weights of a run outside any sweep."""
    return weights(train_tiny(tmp_path_factory.mktemp("alone"), "method=source_only", "seed=1"))


def test_failures_leave_the_other_jobs_running(tmp_path, alone):
    grid = ["method=pixels_only,mishap", "method.kind=error,none,kill", "seed=1", "logger=wandb", "out=my sweep"]
    status, output = finish(start([*TRAIN, "-m", *TINY, *grid, "sweep.jobs=1"], tmp_path))
    assert status == 1
    assert "Jobs: 3 skipped, 2 failed, 1 finished" in output
    for line in ("method=pixels_only cannot do classification", "ZeroDivisionError: on request", "was killed"):
        assert line in output
    assert "wandb sync 'my sweep'/*/wandb/offline-run-*" in output

    runs = runs_in(tmp_path / "my sweep")
    assert {name: run.finished for name, run in runs.items()} == {
        f"mishap-toy-kind_{kind}-seed1": kind == "none" for kind in ("error", "none", "kill")
    }
    assert_same(weights(runs["mishap-toy-kind_none-seed1"]), alone)
    (log,) = (tmp_path / "my sweep" / "logs").glob("mishap*error*")
    assert "Traceback" in log.read_text()
    (failed,), (finished,) = (offline_runs(runs[f"mishap-toy-kind_{kind}-seed1"].folder) for kind in ("error", "none"))
    assert (failed["exit"], finished["exit"]) == (1, 0)
    assert failed["group"] == finished["group"] == "my sweep"
    assert len({(run.folder / "wandb" / "id.txt").read_text() for run in runs.values()}) == 3
    assert failed["id"] != finished["id"]


def test_a_stopped_sweep_saves_every_job_and_continues(tmp_path, monkeypatch, alone):
    (gate := tmp_path / "gate").mkdir()
    grid = ["method=mishap", "seed=0,1,2", "trainer.log_every_n_steps=1"]
    process = start([*TRAIN, "-m", *TINY, *grid, "sweep.jobs=2"], tmp_path, GATE=str(gate))
    at_gate(gate, 2, lambda: process.poll() is None)
    process.send_signal(signal.SIGTERM)
    status, output = finish(process)
    assert status == 128 + signal.SIGTERM
    assert "same command again" in output
    (folder,) = (tmp_path / "runs").iterdir()
    saved = [torch.load(run.checkpoint, weights_only=True)["global_step"] for run in runs_in(folder).values()]
    assert saved == [5, 5]

    def again():
        return train_many(*TINY, grid[2], "sweep.jobs=1", method="mishap", seed=range(3), config_dirs=[CONFIGS, OWN])

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(OWN)
    first_rows = runs_in(folder)["mishap-toy-seed1"].metrics
    sweep = again()
    assert sweep.folder.resolve() == folder
    assert [outcome.state for outcome in sweep.outcomes] == ["finished"] * 3
    assert_same(weights(sweep.runs[1]), alone)
    assert len(first_rows) == 5
    assert sweep.runs[1].metrics[: len(first_rows)] == first_rows, "the same times show that it did not begin again"

    monkeypatch.setattr(sys, "executable", "no worker may start")
    assert [outcome.state for outcome in again().outcomes] == ["finished before"] * 3


def test_printed_paths_need_no_quotes(tmp_path):
    """Hydra's own grammar rejects `=`, brackets and accents."""
    with pytest.raises(Interrupted) as stop:
        train_tiny(tmp_path / "lr=0.1(été)", "method=source_only", callbacks=[StopAt(5)])
    printed = str(stop.value).split()[-1].strip("'")
    run = train(f"{printed}/checkpoints/last.ckpt")
    assert run.finished
    Image.new("L", (16, 16)).save(tmp_path / "image.png")
    assert predict(str(run.checkpoint), tmp_path / "image.png").labels[0] in CLASSES


def test_a_method_that_cannot_use_the_data_is_skipped(tmp_path):
    config = compose([*TINY, "method=lrdg", "data.source_domains=1"], [CONFIGS])
    outcome = run_job(job_in(tmp_path, config, []), print)
    assert (outcome.state, list(tmp_path.iterdir())) == ("skipped", [])
    assert "only one" in outcome.reason


def test_submitit_in_local_mode(tmp_path, alone):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    launcher = ["hydra/launcher=submitit_local", "hydra.launcher.timeout_min=10"]
    check_launcher([*TRAIN, "-m", *launcher], lambda command: command, tmp_path, alone)
    assert list((tmp_path / "sweep" / "logs" / "launcher" / ".submitit").glob("*/*_result.pkl"))


def test_a_local_ray_instance(tmp_path, alone):
    pytest.importorskip("hydra_plugins.hydra_ray_launcher")
    # Without this file Ray asks the clouds' metadata services where it is, even with its usage statistics off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    private = {"HOME": str(tmp_path), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    init = "hydra.launcher.ray.init"
    launcher = [
        "hydra/launcher=ray",
        f"{init}.address=local",
        f"+{init}.include_dashboard=false",
        f"+{init}.num_cpus=2",
    ]

    def isolated(command):
        return on_loopback_only(f"exec {shlex.join(command)}")

    assert "local Ray instance" in check_launcher([*TRAIN, "-m", *launcher], isolated, tmp_path, alone, **private)


def check_launcher(command, wrap, folder, alone, **env):
    grid = ["method=mishap", "method.kind=kill,none", "seed=1", "out=sweep"]
    status, output = finish(start(wrap([*command, *TINY, *grid]), folder, **env))
    assert status == 1
    assert "Jobs: 1 failed, 1 finished" in output
    assert "was killed" in output
    assert_same(weights(runs_in(folder / "sweep")["mishap-toy-kind_none-seed1"]), alone)
    return output
