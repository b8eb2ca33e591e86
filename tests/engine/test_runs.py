"""Checkpoints, interruptions, divergence and the cache of source pre-training."""

import errno
import signal
import subprocess
import sys

import pytest
import torch
from lightning import Callback
from lightning.pytorch.callbacks import LambdaCallback
from support import CONFIGS, StopAt, assert_same, train_in_pieces, train_tiny, weights

from uda_lightning import Run, train
from uda_lightning.cli.shell import clear_errors
from uda_lightning.engine import checkpoints
from uda_lightning.errors import Interrupted, UdaError


def saved_step(folder):
    return torch.load(Run(folder).checkpoint, weights_only=True)["global_step"]


@pytest.fixture
def saves(monkeypatch):
    steps, save = [], checkpoints.save
    monkeypatch.setattr(
        checkpoints, "save", lambda content, path: (steps.append(content.get("global_step")), save(content, path))
    )
    return lambda: [step for step in steps if step]


def test_checkpoints_land_every_tenth_in_every_stage(tmp_path, saves):
    train_tiny(tmp_path, "method=adda", "steps=33")
    assert saves() == list(range(3, 34, 3))


def test_a_slow_run_also_saves_by_the_clock(tmp_path, saves, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    train_tiny(tmp_path, "method=source_only", "steps=30")
    assert saves() == list(range(1, 31))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_the_current_step(tmp_path, number):
    with pytest.raises(Interrupted, match="resume=") as stop:
        train_tiny(tmp_path, "method=dann", "steps=100", callbacks=[StopAt(7, number)])
    assert (stop.value.signal, saved_step(tmp_path), Run(tmp_path).finished) == (number, 7, False)


def test_a_time_limit_saves_and_does_not_pass_for_a_finished_run(tmp_path):
    with pytest.raises(Interrupted):
        train_tiny(tmp_path, "method=dann", "trainer.max_time=00:00:00:00")
    assert train("trainer.max_time=null", resume=tmp_path).results["steps"] == 12


@pytest.mark.parametrize("precision", ["bf16-mixed", "16-mixed"])
def test_mixed_precision_resumes_bit_for_bit(tmp_path, precision):
    settings = ("method=mcd", f"trainer.precision={precision}", "steps=6")
    whole = train_tiny(tmp_path / "whole", *settings)
    assert whole.results["hardware"]["precision"] == precision
    assert_same(weights(train_in_pieces(tmp_path / "pieces", [4], *settings)), weights(whole))


def test_a_diverged_run_stops_and_keeps_its_last_good_checkpoint(tmp_path):
    class Poison(Callback):
        def on_train_batch_start(self, trainer, method, *_):
            if method.steps_done == 6:
                next(method.parameters()).data.fill_(torch.nan)

    with pytest.raises(UdaError, match="diverged"):
        train_tiny(tmp_path, "method=dann", callbacks=[Poison()])
    assert saved_step(tmp_path) == 6 and not Run(tmp_path).finished


def test_a_full_disk_leaves_the_previous_checkpoint_whole(tmp_path, monkeypatch):
    save = torch.save

    def fill_up(content, file):
        if content.get("global_step") == 5:
            file.write(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(content, file)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(torch, "save", fill_up)
        train_tiny(tmp_path / "full", "method=dann")
    assert [file.name for file in (tmp_path / "full" / "checkpoints").iterdir()] == ["last.ckpt"]
    assert_same(weights(train(resume=tmp_path / "full")), weights(train_tiny(tmp_path / "whole", "method=dann")))


def test_a_truncated_checkpoint_is_named_with_the_remedy(tmp_path):
    with pytest.raises(Interrupted):
        train_tiny(tmp_path, "method=dann", callbacks=[StopAt(3)])
    checkpoint = Run(tmp_path).checkpoint
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    with pytest.raises(UdaError, match=r"last\.ckpt is missing, damaged.*Delete it"):
        train(resume=tmp_path)
    checkpoint.unlink()
    assert train(resume=tmp_path).finished


def test_a_kill_in_the_middle_of_a_checkpoint_loses_nothing(tmp_path):
    script = f"""
import os, torch
from support import train_tiny
save = torch.save
def die(content, file):
    if content.get("global_step") == 5:
        file.write(b"half"), file.flush(), os.kill(os.getpid(), 9)
    save(content, file)
torch.save = die
torch.set_num_threads({torch.get_num_threads()})
train_tiny({str(tmp_path / "killed")!r}, "method=dann")
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=CONFIGS.parent, check=False).returncode == -9
    assert list((tmp_path / "killed").rglob("*.partial.ckpt"))
    assert_same(weights(train(resume=tmp_path / "killed")), weights(train_tiny(tmp_path / "whole", "method=dann")))
    assert not list(tmp_path.rglob("*.partial*"))


@pytest.mark.parametrize("allocate", [lambda: torch.empty(2**50), lambda: bytearray(2**50)], ids=["torch", "python"])
def test_running_out_of_memory_is_explained_and_the_run_resumes(allocate, tmp_path, capsys):
    greedy = LambdaCallback(on_train_batch_start=lambda _, method, *__: method.steps_done == 7 and allocate())
    with pytest.raises(SystemExit, match="1"), clear_errors():
        train_tiny(tmp_path / "run", "method=dann", callbacks=[greedy])
    assert "out of memory. Lower data.batch_size" in capsys.readouterr().err
    assert_same(weights(train(resume=tmp_path / "run")), weights(train_tiny(tmp_path / "whole", "method=dann")))


@pytest.mark.parametrize(("score", "transductive"), [("test", False), ("train", True)])
def test_results_say_whether_the_scored_images_were_adapted_to(score, transductive, tmp_path):
    run = train_tiny(tmp_path, "method=dann", f"data.score={score}")
    assert run.results["protocol"]["scored_on_adaptation_images"] is transductive


def test_only_a_runs_own_half_written_files_are_cleared(tmp_path):
    ours = [".results.77.partial.json", "checkpoints/.last.77.partial.ckpt"]
    theirs = [".thesis.77.partial.tex", ".results.old.partial.json", "film/.model.77.partial.pt", ".iso.partial"]
    for name in (*ours, *theirs):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    with Run(tmp_path).locked():
        assert [name for name in (*ours, *theirs) if (tmp_path / name).exists()] == theirs


def test_an_existing_run_is_never_overwritten_or_changed(tmp_path):
    before = train_tiny(tmp_path, "method=source_only").results
    with pytest.raises(UdaError, match="already holds a run"):
        train_tiny(tmp_path, "method=dann")
    with pytest.raises(UdaError, match="continues a run as it was"):
        train("steps=50", resume=tmp_path)
    assert train("method=source_only", "steps=12", resume=tmp_path).results == before


def test_the_seed_decides_the_weights(tmp_path):
    first, again, other = (
        train_tiny(tmp_path / name, "method=dann", seed=seed) for name, seed in zip("abc", (1, 1, 2), strict=True)
    )
    assert_same(weights(first), weights(again))
    assert not weights(first)["head.2.weight"].equal(weights(other)["head.2.weight"])
    assert first.results["versions"]["torch"].startswith(torch.__version__.partition("+")[0])


def test_reused_pretraining_changes_nothing(tmp_path):
    class Count(Callback):
        steps = 0

        def on_train_batch_end(self, *_):
            self.steps += 1

    def steps_taken(name, *overrides):
        count = Count()
        run = train_tiny(tmp_path / name, *overrides, "engine.reuse_pretraining=true", callbacks=[count])
        return run, count.steps

    assert steps_taken("first", "method=finetune", "method.source_share=0.5")[1] == 12
    reused, steps = steps_taken("reused", "method=adda", "method.source_share=0.5")
    fresh = train_tiny(tmp_path / "fresh", "method=adda", "method.source_share=0.5")
    assert steps == 6
    assert_same(weights(reused), weights(fresh))
    for key in ("target", "oracle", "unadapted", "label_free"):
        assert reused.results[key] == fresh.results[key]
    for number, change in enumerate(["optimizer.lr=0.01", "augment.source.affine=0.2", "data.batch_size=6", "seed=1"]):
        assert steps_taken(f"changed{number}", "method=adda", "method.source_share=0.5", change)[1] == 12


def test_separate_passes_keep_each_domains_statistics(tmp_path):
    state = weights(train_tiny(tmp_path / "separate", "method=dann"))
    noise = weights(train_tiny(tmp_path / "noise", "method=dann", "data.noise_target=true", "optimizer.lr=0"))
    still = weights(train_tiny(tmp_path / "still", "method=dann", "optimizer.lr=0"))
    layer = "encoder.layers.0.1"
    assert state[f"{layer}.num_batches_tracked"] == state[f"{layer}.source_num_batches_tracked"] == 12
    assert noise[f"{layer}.source_running_var"].equal(still[f"{layer}.source_running_var"])
    assert not noise[f"{layer}.running_var"].equal(still[f"{layer}.running_var"])
