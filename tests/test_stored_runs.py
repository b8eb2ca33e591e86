"""Runs that earlier versions stored must keep opening. Never regenerate a folder of `stored_runs`: add one."""

import csv
import shutil
from pathlib import Path

import pytest
import torch
from PIL import Image
from support import stripes, weights

from uda_lightning import Run, export, predict, train
from uda_lightning.data.splits import Shape
from uda_lightning.engine.checkpoints import FORMAT
from uda_lightning.report.comparison_tables import markdown


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path):
    """A finished run on the toy data, and the same run stopped two steps before its end."""
    return shutil.copytree(Path(__file__).parent / "stored_runs" / f"format_{request.param}", tmp_path / "stored")


def test_it_predicts_what_it_did(stored, tmp_path):
    (tmp_path / "images").mkdir()
    for number, pixels in enumerate(stripes(Shape(16, 16, 1), 37, 2, shifted=True)[0]):
        Image.fromarray(pixels[..., 0]).save(tmp_path / "images" / f"{number}.png")
    now = predict(stored / "finished", tmp_path / "images", precision="32-true")
    with (stored / "finished" / "predictions.csv").open() as file:
        then = {row["path"]: row for row in csv.DictReader(file)}
    assert dict(zip(now.paths, now.labels, strict=True)) == {path: row["label"] for path, row in then.items()}
    assert now.confidences == pytest.approx([float(then[path]["confidence"]) for path in now.paths], abs=2e-4)


def test_it_exports(stored, tmp_path):
    program = torch.export.load(export(stored / "finished", out=tmp_path / "model.pt2"))
    assert program.module()(torch.zeros(3, 16, 16, 1, dtype=torch.uint8)).shape == (3, 4)


def test_its_results_are_read_and_tabled(stored):
    run = Run.open(stored / "finished")
    assert run.metrics[-1]["target/accuracy"] == run.results["target"]["accuracy"]
    assert f"| mcd | {100 * run.results['target']['accuracy']:.1f}" in markdown([run.folder])


def test_it_resumes(stored):
    resumed = train(resume=stored / "interrupted")
    assert resumed.results["steps"] == 40
    # The last two steps draw dropout masks, which may differ between versions of torch.
    learned = [key for key in weights(resumed) if key.endswith(("weight", "bias"))]
    now, then = (weights(run) for run in (resumed, Run(stored / "finished")))
    torch.testing.assert_close([now[key] for key in learned], [then[key] for key in learned], rtol=0, atol=2e-3)
