"""Searches on a real SQLite study. All but the first run their trials in this process, to save starting workers."""

import shlex

import pytest
from commands import OWN, TRAIN, finish, start
from support import CONFIGS, TINY, train_tiny

from uda_lightning import Run, UdaError, train_many
from uda_lightning.errors import Interrupted
from uda_lightning.evaluation.selection import SEARCH_RULE
from uda_lightning.report.comparison_tables import markdown
from uda_lightning.run.config import choices, compose, leaves
from uda_lightning.sweep.search import COLLAPSED
from uda_lightning.sweep.space import distribution, own_space
from uda_lightning.sweep.worker import run_job

optuna = pytest.importorskip("optuna")
FloatDistribution, IntDistribution = optuna.distributions.FloatDistribution, optuna.distributions.IntDistribution


def studies(folder):
    storage = f"sqlite:///{folder / 'studies.db'}"
    return [optuna.load_study(study_name=name, storage=storage) for name in optuna.get_all_study_names(storage)]


@pytest.fixture
def search(tmp_path, monkeypatch):
    def run(*overrides, stop_after=None):
        def run_here(jobs, slots, on_step, on_outcome):
            for number, job in enumerate(jobs):
                if number == stop_after:
                    raise KeyboardInterrupt
                on_outcome(run_job(job, lambda _: None))

        monkeypatch.setattr("uda_lightning.sweep.api.run_here", run_here)
        return train_many(*TINY, "steps=4", *overrides, config_dirs=[CONFIGS, OWN], out=tmp_path)

    monkeypatch.syspath_prepend(OWN)
    return run


def test_two_trials_from_the_command_line(tmp_path):
    out = tmp_path / "100% a?b"
    space = "optimizer.lr=tag(log,interval(1e-3,1e-1))"
    grid = ["method=dann", space, "sweep.trials=2", "sweep.jobs=1", f"out={out}"]
    status, output = finish(start([*TRAIN, "-m", *TINY, *grid], tmp_path))
    assert status == 0, output
    assert f"Best of 2 trials of dann on toy, by {SEARCH_RULE} (label-free)" in output
    (study,) = studies(out.rename(tmp_path / "moved"))
    runs = {run.config["optimizer"]["lr"]: run for run in (Run(path) for path in tmp_path.glob("moved/dann-*"))}
    assert study.trials[0].params == {"optimizer.lr": 0.002}, "the defaults go first"
    assert len(runs) == 2
    for trial in study.trials:
        scores = runs[float(f"{trial.params['optimizer.lr']:.3g}")].results["label_free"]
        assert trial.value == scores[SEARCH_RULE] + COLLAPSED * scores["collapsed"]


def test_a_study_continues_after_a_stop_and_can_grow(search, tmp_path):
    with pytest.raises(Interrupted):
        search("method=dann", "sweep.trials=2", stop_after=1)
    begun = studies(tmp_path)[0].trials
    assert [trial.state.name for trial in begun] == ["COMPLETE", "RUNNING"]
    assert set(begun[1].params) == {"optimizer.lr", "method.weight"}

    assert len(search("method=dann", "sweep.trials=3").outcomes) == 2
    trials = studies(tmp_path)[0].trials
    assert [trial.state.name for trial in trials] == ["COMPLETE"] * 3
    assert trials[1].params == begun[1].params != trials[2].params
    done = search("method=dann", "sweep.trials=3")
    assert (done.outcomes, done.best[0].trials) == ([], 3)


def test_target_labels_do_not_steer_a_search(search, tmp_path):
    search("method=dann", "sweep.trials=2", "steps=40", "data.shuffle_target_labels=false")
    search("method=dann", "sweep.trials=2", "steps=40", "data.shuffle_target_labels=true")
    honest, shuffled = ([(trial.params, trial.value) for trial in study.trials] for study in studies(tmp_path))
    assert honest == shuffled
    assert honest[0][1] != honest[1][1]


def test_an_oracle_search_is_marked_and_so_are_runs_made_from_it(search, tmp_path):
    (best,) = search("method=mishap", "seed=0,1", "sweep.trials=1", "sweep.objective=oracle").best
    assert best.value == pytest.approx(sum(run.results["target"]["accuracy"] for run in best.runs) / 2)
    assert "target labels (oracle)" in str(best)
    assert "‡" in markdown([tmp_path]).splitlines()[2]
    assert shlex.split(str(best).splitlines()[1])[1:] == best.overrides
    again = train_tiny(tmp_path / "again", *best.overrides, "method=source_only")
    assert "‡" in markdown([again.folder]).splitlines()[2]


def test_each_method_gets_a_study_over_its_own_space(search, tmp_path):
    sweep = search("method=mishap,dann", "sweep.trials=1")
    assert [best.study for best in sweep.best] == ["mishap on toy", "dann on toy"]
    spaces = [study.trials[0].distributions for study in studies(tmp_path)]
    assert {"optimizer.lr": optuna.distributions.CategoricalDistribution(["0.001", "0.002"])} in spaces


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("method.wieght=interval(1,2)", "Did you mean 'method.weight'"),
        ("method.wieght=around(2)", "Did you mean 'method.weight'"),
        ("optimizer.lr=tag(log,interval(0,1))", "cannot be searched"),
        ("optimizer.name=around(2)", "not a positive number"),
        ("backbone=compact,lenett", "Did you mean 'lenet'"),
    ],
)
def test_a_bad_range_is_refused_before_any_trial(search, tmp_path, override, message):
    with pytest.raises(UdaError, match=message):
        search("method=dann", "sweep.trials=2", override)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "default", "expected"),
    [
        ("around(10)", 2.0, FloatDistribution(0.2, 20, log=True)),
        ("around(2)", 64, IntDistribution(32, 128, log=True)),
        ("interval(0,1)", 0.5, FloatDistribution(0, 1)),
        ("int(interval(1,4))", 2, IntDistribution(1, 4)),
        ("range(2,9,3)", 2, IntDistribution(2, 8, step=3)),
    ],
)
def test_ranges(text, default, expected):
    assert distribution("key", text, default) == expected


def test_every_method_has_a_space():
    for method in choices("method"):
        config = compose([f"method={method}"])
        values = dict(leaves(config))
        space = {key: distribution(key, text, values[key]) for key, text in own_space(config, set()).items()}
        assert space, method
