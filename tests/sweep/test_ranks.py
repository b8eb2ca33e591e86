"""Runs on several processes: in a sweep, stopped, with a dying rank, and on two nodes."""

import os
import shlex
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from commands import OWN, TRAIN, at_gate, finish, on_loopback_only, start
from support import CONFIGS, TINY, assert_same, weights

from uda_lightning import Run, UdaError, train
from uda_lightning.errors import Interrupted

MISHAP = [*TINY, "method=mishap"]


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    grid = ["trainer.devices=2", "optimizer.lr=0.002,0.01", "sweep.jobs=1", "out=sweep"]
    status, output = finish(start([*TRAIN, "-m", *MISHAP, *grid], folder))
    assert status == 0, output
    return folder


def test_a_sweep_of_two_rank_jobs_leaves_one_folder_for_each(sweep):
    runs = [Run(file.parent) for file in sorted(sweep.rglob("config.yaml"))]
    assert [run.folder.parent for run in runs] == [sweep / "sweep"] * 2
    assert [(run.config["optimizer"]["lr"], run.results["hardware"]["ranks"]) for run in runs] == [
        (0.002, 2),
        (0.01, 2),
    ]
    assert not (sweep / "runs").exists()


def test_two_torchrun_nodes_train_as_the_sweeps_two_ranks_did(sweep, tmp_path):
    """Each node composes its own configuration here, so equal weights show that both of the sweep's ranks had it."""
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1"]
    job = [*TRAIN[1:], *MISHAP, "optimizer.lr=0.01", "out=nodes"]
    first, second = (shlex.join([*torchrun, f"--node-rank={node}", *job]) for node in (0, 1))
    command = on_loopback_only(f"{first} & {second} && wait $!")
    status, output = finish(start(command, tmp_path, GLOO_SOCKET_IFNAME="lo"))
    assert status == 0, output
    assert output.count("See nodes") == 1
    (swept,) = (sweep / "sweep").glob("*lr_0.01*")
    assert_same(weights(Run(tmp_path / "nodes")), weights(Run(swept)))


def disturbed(tmp_path, monkeypatch, disturb):
    """Train on two ranks, and call `disturb` with their process ids during the fifth step."""
    (gate := tmp_path / "gate").mkdir()
    monkeypatch.setenv("GATE", str(gate))
    monkeypatch.syspath_prepend(OWN)
    ended = []
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: disturb(at_gate(gate, 2, lambda: not ended)))
        with pytest.raises(UdaError) as caught:
            try:
                train(*MISHAP, "trainer.devices=2", "steps=100", config_dirs=[CONFIGS, OWN], out=tmp_path / "run")
            finally:
                ended.append(True)
    for process in at_gate(gate, 2, lambda: False):
        with pytest.raises(ProcessLookupError):
            os.kill(process, 0)
    return caught.value


def test_ctrl_c_saves_a_run_on_two_ranks(tmp_path, monkeypatch):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    stop = disturbed(tmp_path, monkeypatch, lambda _: os.kill(os.getpid(), signal.SIGINT))
    signal.signal(signal.SIGINT, previous)
    assert isinstance(stop, Interrupted)
    assert stop.signal == signal.SIGINT
    assert torch.load(Run(tmp_path / "run").checkpoint, weights_only=True)["global_step"] == 5


def test_a_dying_rank_ends_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr("uda_lightning.run.launch.SECONDS_AFTER_A_FAILURE", 0.5)
    error = disturbed(tmp_path, monkeypatch, lambda ranks: os.kill(ranks[1], signal.SIGKILL))
    assert "Rank 1 was killed" in str(error)
    assert "resume=" in str(error)
