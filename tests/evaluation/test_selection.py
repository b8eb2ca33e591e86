"""Choosing a checkpoint in a real run."""

import runpy
from pathlib import Path

import pytest
import torch
from lightning import Callback
from support import assert_same, train_in_pieces, train_tiny, weights

from uda_lightning import train
from uda_lightning.errors import UdaError
from uda_lightning.evaluation.selection import DEFAULT_RULE, RULES, harm

SETTINGS = ("method=adda", "steps=48", "validations=6", "optimizer.lr=0.02")


class Watch(Callback):
    def __init__(self):
        self.weights = {}

    def on_train_batch_end(self, trainer, method, *_):
        self.weights[method.steps_done] = {key: value.clone() for key, value in method.state_dict().items()}


class Collapse(Callback):
    """Makes the first class win everywhere, from step 41 on."""

    def on_train_batch_start(self, trainer, method, *_):
        if method.steps_done == 40:
            method.head[-1].bias.data[0] += 1000


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    watch = Watch()
    return train_tiny(tmp_path_factory.mktemp("run"), *SETTINGS, callbacks=[watch]), watch.weights


def test_every_validation_has_every_score_and_a_label_free_choice_is_recorded(plain):
    results = plain[0].results
    assert [row["step"] for row in results["validations"]] == [24, 32, 40, 48]
    assert all(f"label_free/{rule}" in row for rule in RULES for row in results["validations"])
    best = max(results["validations"], key=lambda row: (row[f"label_free/{DEFAULT_RULE}"], row["step"]))
    assert results["label_free_choice"]["step"] == best["step"]
    assert results["label_free_choice"]["target"]["accuracy"] == best["target/accuracy"]
    assert results["task"] == "toy"
    assert not results["warnings"]


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_delivers_its_best_checkpoint_whatever_the_target_labels_say(plain, rule, tmp_path):
    run, weights_at = plain
    best = max(run.results["validations"], key=lambda row: (row[f"label_free/{rule}"], row["step"]))
    shuffled = train_tiny(tmp_path, *SETTINGS, f"select={rule}", "data.shuffle_target_labels=true")
    assert shuffled.results["selection"] == {"rule": rule, "step": best["step"]}
    assert not shuffled.results["protocol"]["oracle_selection"]
    assert_same(weights(shuffled), weights_at[best["step"]])


def test_the_oracle_is_marked(plain, tmp_path):
    results = train_tiny(tmp_path, *SETTINGS, "select=oracle").results
    assert results["protocol"]["oracle_selection"]
    assert results["target"]["accuracy"] == plain[0].results["oracle"]["accuracy"]


def test_a_resumed_run_chooses_the_same_and_counts_all_its_time(plain, tmp_path):
    resumed = train_in_pieces(tmp_path, [24, 35], *SETTINGS, "select=ensemble")
    timeless = [[row | {"seconds": 0} for row in run.results["validations"]] for run in (resumed, plain[0])]
    assert timeless[0] == timeless[1]
    assert_same(weights(resumed), plain[1][resumed.results["selection"]["step"]])

    # As if killed between the last checkpoint and the results, after an hour's work.
    expected, delivered = resumed.results, weights(resumed)
    checkpoint = torch.load(resumed.checkpoint, weights_only=True)
    checkpoint["monitor"]["total_seconds"] = 3600.0
    torch.save(checkpoint, resumed.checkpoint)
    (tmp_path / "results.json").unlink()
    resumed.model.unlink()
    results = train(resume=tmp_path).results
    assert results["seconds"]["total"] >= 3600
    assert results | {"seconds": None} == expected | {"seconds": None}
    assert_same(weights(resumed), delivered)


def test_a_collapse_is_reported_without_labels_and_the_unadapted_model_is_kept(plain, tmp_path):
    run = train_tiny(tmp_path, *SETTINGS, "data.shuffle_target_labels=true", callbacks=[Collapse()])
    [warning] = run.results["warnings"]
    assert "collapsed" in warning and "unadapted.pt" in warning
    assert run.results["label_free_choice"]["step"] < 48
    kept = torch.load(run.checkpoint.with_name("unadapted.pt"), weights_only=True)["state_dict"]
    assert_same(kept, plain[1][24])


def test_selection_passes_over_a_collapsed_checkpoint(tmp_path):
    results = train_tiny(tmp_path, *SETTINGS, "select=entropy", callbacks=[Collapse()]).results
    assert max(results["validations"], key=lambda row: row["label_free/entropy"])["step"] == 48
    assert results["selection"]["step"] < 48
    assert "collapsed" in results["warnings"][0]


def test_the_guard_delivers_the_unadapted_model_only_on_evidence_of_harm(plain, tmp_path, monkeypatch):
    # ADDA gives up the source by design.
    harmed = train_in_pieces(tmp_path / "harmed", [35], *SETTINGS, "select=guarded")
    assert "source_validation fell from" in harmed.results["warnings"][0]
    assert harmed.results["target"] == harmed.results["unadapted"]
    assert_same(weights(harmed), plain[1][24])

    monkeypatch.setattr("uda_lightning.evaluation.selection.LARGEST_FALLS", {"class_ami": 0.05})
    sound = train_tiny(tmp_path / "sound", *SETTINGS, "select=guarded")
    assert not sound.results["warnings"]
    assert_same(weights(sound), plain[1][48])


def test_with_no_unadapted_model_the_guard_delivers_the_last(tmp_path, monkeypatch):
    monkeypatch.setattr("uda_lightning.evaluation.selection.LARGEST_FALLS", {"class_ami": -9})
    assert train_tiny(tmp_path, "method=dann", "select=guarded").results["selection"]["step"] == 12


def test_harm_names_its_evidence():
    before = {"label_free/class_ami": 0.8, "label_free/bnm": 0.9, "label_free/collapsed": 0}
    assert harm(before, before | {"label_free/class_ami": 0.74, "label_free/bnm": 0.94}) is None
    assert "class_ami fell" in harm(before, before | {"label_free/class_ami": 0.74, "label_free/bnm": 0.8})
    assert harm(before, before | {"label_free/class_ami": 0.79}) is None
    assert harm(before, before | {"label_free/class_ami": 0.4}) == "class_ami fell from 0.80 to 0.40"
    assert "collapsed" in harm(before, before | {"label_free/collapsed": 1})


def test_an_unknown_rule_is_refused(tmp_path):
    with pytest.raises(UdaError, match="Did you mean 'bnm'"):
        train_tiny(tmp_path, "select=bmn")


def test_the_table_of_rules_measures_against_the_oracle(plain):
    table = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "selection.py"))["table"]
    results = plain[0].results
    for row, accuracy in zip(results["validations"], (0.5, 0.9, 0.7, 0.8), strict=True):
        row |= {"target/accuracy": accuracy, "label_free/snd": -accuracy, "label_free/bnm": accuracy}
    results |= {"oracle": {"accuracy": 0.9}, "last": {"accuracy": 0.8}, "target": {"accuracy": 0.8}}
    rival = results | {"target": {"accuracy": 0.6}, "label_free": results["label_free"] | {"snd": 99, "bnm": -1}}
    lines = table([results, rival]).splitlines()
    assert "| last | 10.00 | 10.0 | - | - |" in lines
    assert "| bnm | 0.00 | 0.0 | 0.00 | 0.0 |" in lines
    assert "| snd | 40.00 | 40.0 | 20.00 | 20.0 |" in lines
