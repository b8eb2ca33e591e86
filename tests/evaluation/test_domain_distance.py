"""The proxy A-distance, and the command that compares two runs by it."""

import json
import sys
from statistics import NormalDist

import numpy as np
import pytest
from PIL import Image
from support import train_tiny

from uda_lightning.cli.distance import main
from uda_lightning.errors import UdaError
from uda_lightning.evaluation.domain_distance import mixture_weights, proxy_a_distance, to_mixtures
from uda_lightning.run.distance import domain_distances


def cloud(seed, centre, count=1000):
    return np.random.default_rng(seed).normal(size=(count, 3)) + centre


@pytest.mark.parametrize("gap", [0, 1, 2, 12])
def test_matches_the_bayes_error_of_two_gaussians_whatever_their_sizes_and_units(gap):
    distance = proxy_a_distance(1e-3 * cloud(0, 50, 5000), 1e-3 * cloud(1, [50 + gap, 50, 50]))
    assert distance == pytest.approx(2 * (1 - 2 * NormalDist().cdf(-gap / 2)), abs=0.15)


def test_three_sources_have_66_mixtures():
    weights = np.array(list(mixture_weights(3)))
    assert len(np.unique(weights, axis=0)) == len(weights) == 66
    assert np.allclose(weights.sum(1), 1)


def test_the_closest_mixture_is_the_one_that_the_target_is():
    target = np.concatenate([cloud(2, 0, 700), cloud(3, 9, 300)])
    closest = min(to_mixtures({"a": cloud(0, 0), "b": cloud(1, 9)}, target), key=lambda mixture: mixture["distance"])
    assert closest["weights"] == {"a": 0.7, "b": 0.3}


def test_command_compares_two_runs(tmp_path, monkeypatch, capsys):
    erm, lrdg = (train_tiny(tmp_path / name, f"method={name}").folder for name in ("source_only", "lrdg"))
    with pytest.raises(UdaError, match="trust=true"):
        domain_distances(lrdg)
    monkeypatch.setattr(sys, "argv", ["uda-distance", f"run={lrdg}", f"baseline={erm}", "trust=true"])
    monkeypatch.setattr("signal.signal", lambda *_: None)
    main()
    runs = json.loads((lrdg / "distances.json").read_text())
    assert [run["method"] for run in runs] == ["source_only", "lrdg"]
    for run in runs:  # the toy's sources are drawn alike, and its target is not
        assert len(run["mixtures"]) == 11
        assert run["pairs"][0]["distance"] < run["closest_mixture"]["distance"]
    assert "source0 - source1" in capsys.readouterr().out
    assert Image.open(lrdg / "distances.png").width > 500
