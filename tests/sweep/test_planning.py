"""From a command line to jobs and workers, with no training."""

import re
import subprocess
import sys

import pytest

from uda_lightning import UdaError, train_many
from uda_lightning.run.config import compose
from uda_lightning.sweep.capacity import Machine, slots
from uda_lightning.sweep.grid import axes_of, combinations, swept
from uda_lightning.sweep.jobs import configure_grid, identity, job_in, stamp_inputs

GIB = 2**30


def planned(folder, *overrides):
    axes = axes_of(overrides, [])
    grid, skipped = configure_grid(axes, [])
    return [job_in(folder, config, swept(axes)) for _, config in grid], skipped


@pytest.mark.parametrize(
    ("override", "values"),
    [
        ("seed=0,1", ["0", "1"]),
        ("seed=range(1,6,2)", ["1", "3", "5"]),
        ("method=glob(adabn*,exclude=*coral)", ["adabn"]),
        ("method=choice(dann,mcd)", ["dann", "mcd"]),
        ("trainer.precision=32,bf16-mixed", ["32", "bf16-mixed"]),
        ("data.source=[a,b],[c]", ["[a,b]", "[c]"]),
        ("data.source=[a,b]", ["[a,b]"]),
        ("out=a,b", ["a,b"]),
    ],
)
def test_hydras_grammar(override, values):
    key = override.partition("=")[0]
    assert combinations(axes_of([override], [])) == [[f"{key}={value}"] for value in values]


def test_folders_are_swept_whatever_their_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("été (1)", "b=2", "one,folder"):
        (tmp_path / name).mkdir()
    assert axes_of(["data.target=été (1),b=2"], []) == {"data.target": ["data.target='été (1)'", "data.target='b=2'"]}
    assert swept(axes_of(["data.target=one,folder"], [])) == []


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["method=mcd,dannn"], "Did you mean 'dann'"),
        (["method=dann,mcd", "method.wieght=1,2"], "Did you mean 'method.weight'"),
        (["method=dann", "optimizer.lr=0.1,fast"], "must be a number"),
        (["method=glob(zz*)"], "no job"),
        (["seed=range(1000000000)"], "at most 10,000"),
        (["optimizer.lr=interval(0.1,1)"], "sweep.trials"),
        (["method=dann", "sweep.jobs=0"], "sweep.jobs must be"),
        (["method=dann", "sweep.trials=2", "sweep.objective=entropi"], "Did you mean 'entropy'"),
        (["resume=runs/a"], "command again"),
        (["hydra/sweeper=optuna"], "sweep.trials"),
        (["hydra/launcher=submitit_slurn"], "Did you mean 'submitit_slurm'"),
    ],
)
def test_a_mistake_stops_the_sweep_before_anything_is_written(tmp_path, overrides, message):
    with pytest.raises(UdaError, match=message):
        train_many(*overrides, out=tmp_path / "sweep")
    assert not list(tmp_path.iterdir())


def test_a_misspelt_key_does_not_wait_for_torch(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from uda_lightning.cli.train import main; main()"
    command = [sys.executable, "-c", script, "-m", "method=glob(*)", "seed=range(50)", "optimizer.lrr=1,2"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (1, "Error: Unknown key 'optimizer.lrr'. Did you mean 'optimizer.lr'?\n")


def test_combinations_that_make_no_sense_are_skipped(tmp_path):
    pairs = ("data=office31", "data.source=amazon,dslr", "data.target=amazon,dslr")
    jobs, skipped = planned(tmp_path, "method=source_only,dann", "method.weight=0.5", *pairs)
    assert [job.name.rpartition("-")[0] for job in jobs] == [
        "dann-office31-source_amazon-target_dslr-seed0",
        "dann-office31-source_dslr-target_amazon-seed0",
    ]
    reasons = {outcome.name: outcome.reason for outcome in skipped}
    assert len(reasons) == 6
    assert "method.weight" in reasons["method=source_only data.source=dslr data.target=amazon"]
    assert reasons["method=dann data.source=dslr data.target=dslr"] == "The source is also the target."


def test_a_job_is_known_by_its_settings_alone(tmp_path):
    def code(*overrides):
        return identity(compose(["method=dann", *overrides]))

    assert code() == code("out=elsewhere", "logger=wandb", "sweep.jobs=3", "method.weight=1", "report=false")
    changes = ("seed=1", "steps=7", "method.weight=2", "trainer.precision=32", "trainer.devices=2", "select=oracle")
    assert len({code(), code("sweep.objective=oracle"), *map(code, changes)}) == len(changes) + 2

    (first,), _ = planned(tmp_path, "method=dann", "optimizer.lr=1e-5")
    first.run.folder.mkdir()
    wider, _ = planned(tmp_path, "method=dann", "optimizer.lr=1e-5,1e30")
    assert wider[0].run == first.run != wider[1].run
    assert all(re.fullmatch(r"[\w.-]+", job.name) for job in wider)


def test_a_job_on_changed_files_is_a_new_job(tmp_path):
    source, target, labels = tmp_path / "source", tmp_path / "target", tmp_path / "labels.csv"
    for folder in (source, target, target / "sweep"):
        folder.mkdir()
    labels.write_text("a.png,cat")
    sides = (f"data.source={source}", f"data.target={target}", f"data.target_labels={labels}")
    config = compose(["method=dann", "data=folders", "backbone=compact", *sides])

    def code_after(file, text):
        file.write_text(text)
        stamp_inputs([config], target / "sweep")
        return identity(config)

    first = code_after(target / "a.png", "pixels")
    assert first == code_after(target / "a.png", "pixels") == code_after(target / "sweep" / "log", "text")
    assert len({first, code_after(target / "b.png", "pixels"), code_after(labels, "a.png,dog")}) == 3


@pytest.mark.parametrize(
    ("gpus", "overrides", "jobs", "expected"),
    [
        ("", [], 100, [("1", None)] * 8),
        ("", [], 2, [("4", None)] * 2),
        ("", ["sweep.jobs=1"], 100, [("8", None)]),
        ("", ["trainer.devices=4"], 100, [("4", None)] * 2),
        ("", ["backbone=resnet50"], 100, [("2", None)] * 4),
        ("5", [], 100, [("2", "5")] * 4),
        ("57", [], 3, [("2", "5"), ("2", "7"), ("2", "5")]),
        ("57", ["backbone=resnet50"], 100, [("4", "5"), ("4", "7")]),
        ("0123", ["trainer.devices=2"], 100, [("4", "0,1"), ("4", "2,3")]),
        ("0123", ["trainer.devices=[1,3]"], 100, [("8", None)]),
    ],
)
def test_workers_share_the_machine(monkeypatch, gpus, overrides, jobs, expected):
    monkeypatch.delenv("OMP_NUM_THREADS")
    found = slots(Machine(8, 32 * GIB, list(gpus), 80 * GIB), [compose(["method=dann", *overrides])], jobs)
    assert [(env["OMP_NUM_THREADS"], env.get("CUDA_VISIBLE_DEVICES")) for env in found] == expected
