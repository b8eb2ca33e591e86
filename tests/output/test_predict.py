"""Labelling images with a run, which may be damaged or someone else's."""

import csv
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
from own_images import CLASSES, train_on_folders, write_folders
from PIL import Image
from support import train_tiny

from uda_lightning import export, predict
from uda_lightning.cli import predict as command
from uda_lightning.errors import UdaError
from uda_lightning.run.labels import Predictions
from uda_lightning.run.model import load_model


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    root = tmp_path_factory.mktemp("own")
    truth = write_folders(root)
    upright = Image.open(root / "target" / "x60.png")
    upright.save(root / "target" / "upright.jpg", quality=100)
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(root / "target" / "tagged.jpg", exif=exif, quality=100)
    truth |= dict.fromkeys(("upright.jpg", "tagged.jpg"), truth["x60.png"])
    return root, train_on_folders(root), truth


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def run_command(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", ["uda-predict", *words])
    monkeypatch.setattr("signal.signal", lambda *_: None)
    command.main()


def test_a_flat_unlabelled_target_is_labelled_and_names_stay_text(own):
    _, run, truth = own
    assert run.results["target"] is None
    assert run.results["task"] == "folders:source->target"
    table = rows(run.folder / "predictions.csv")
    assert list(table[0]) == ["path", "label", "confidence"]
    assert {row["path"].lstrip("'"): row["label"].lstrip("'") for row in table} == truth
    assert not any(cell.startswith(("=", "@")) for row in table for cell in row.values())
    assert (run.folder / "predictions.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_plain_names_get_no_byte_order_mark_and_every_formula_start_is_escaped(tmp_path):
    paths = ["=a", "+a", "-a", "@a", "\ta", "\ra", 'a,"b"\n']
    Predictions(["cat"], paths, np.zeros(7, int), np.ones(7)).write_csv(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"path,label,confidence\r\n")
    assert [row["path"] for row in rows(tmp_path / "a.csv")] == [*(f"'{path}" for path in paths[:-1]), paths[-1]]


def test_prediction_repeats_training_from_a_moved_folder_and_turns_tagged_photos_upright(own, tmp_path):
    root, run, _ = own
    moved = shutil.copytree(run.folder, tmp_path / "moved", ignore=shutil.ignore_patterns("checkpoints"))
    state = torch.get_rng_state()
    found = predict(moved, root / "target", tmp_path / "labels.csv", precision="32-true", device="cpu")
    assert torch.get_rng_state().equal(state)
    expected = rows(run.folder / "predictions.csv")
    assert rows(tmp_path / "labels.csv") == expected
    tagged, upright = map(found.paths.index, ("tagged.jpg", "upright.jpg"))
    assert found.labels[tagged] == found.labels[upright]
    assert found.confidences[tagged] == pytest.approx(found.confidences[upright], abs=0.01)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux decodes in processes")
def test_several_processes_label_as_one_does(own, tmp_path, monkeypatch):
    images = shutil.copytree(own[0] / "target", tmp_path / "images")
    for number in range(8):
        (images / f"broken{number}.png").write_bytes(b"")
    monkeypatch.setattr("uda_lightning.run.predict.LARGEST_BATCH", 4)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    expected = predict(own[1], images)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr("uda_lightning.data.decoding_workers.stream_images", None)
    found = predict(own[1], images)
    assert (found.paths, found.labels, found.warnings) == (expected.paths, expected.labels, expected.warnings)
    assert found.confidences == pytest.approx(expected.confidences, abs=0.01)
    assert "Skipped 8 unreadable" in found.warnings[0]


def test_a_target_larger_than_the_validation_sample_is_labelled_whole(own, tmp_path, monkeypatch):
    root, run, _ = own
    monkeypatch.setattr("uda_lightning.engine.monitor.SAMPLE", 8)
    monkeypatch.setattr("uda_lightning.run.finishing.IMAGES_AT_ONCE", 10)
    again = train_on_folders(root, out=tmp_path)
    assert rows(again.folder / "predictions.csv") == rows(run.folder / "predictions.csv")


def test_the_command_takes_unquoted_paths_and_a_checkpoints_path(own, tmp_path, monkeypatch, capsys):
    root, run, truth = own
    images = shutil.copytree(root / "target", tmp_path / "new [1] ${x}")
    (images / "broken.png").write_bytes(b"not an image")
    line = f"run={run.checkpoint} images={images} out={tmp_path}/my é=1.csv copy_to={tmp_path}/sorted"
    run_command(monkeypatch, *line.split(" "))
    assert len(rows(tmp_path / "my é=1.csv")) == len(truth)
    assert len(list((tmp_path / "sorted").glob("*/*"))) == len(truth)
    assert "broken.png" in capsys.readouterr().err

    run_command(monkeypatch, f"run={run.folder}", f"images={images}/x63.png")
    assert capsys.readouterr().out.splitlines()[1].startswith(f"x63.png,{CLASSES[3]},")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run=a"], "Give images="),
        (["run=a", "image=b"], "Did you mean 'images'"),
        (["a", "b"], "key=value"),
        (["run=a", "images=b", "trust=maybe"], "true or false"),
        (["run=a", "images=nowhere"], "no folder or file"),
    ],
)
def test_mistakes_on_the_command_line_are_named(words, message, monkeypatch, capsys):
    with pytest.raises(SystemExit):
        run_command(monkeypatch, *words)
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", ["predict", "export"])
def test_help_does_not_wait_for_torch(name):
    arguments = [sys.executable, "-X", "importtime", "-m", f"uda_lightning.cli.{name}", "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert f"uda-{name} run=" in done.stdout
    assert "torch" not in done.stderr


def test_nothing_of_the_users_is_replaced(own, tmp_path):
    root, run, _ = own
    (tmp_path / "mine.csv").write_text("mine")
    for arguments in ({"out": tmp_path / "mine.csv"}, {"out": tmp_path}, {"copy_to": tmp_path}):
        with pytest.raises(UdaError, match=r"already exists|is a folder"):
            predict(run, root / "target", **arguments)
    with pytest.raises(UdaError, match="Cannot write"):
        predict(run, root / "target", tmp_path / "mine.csv" / "labels.csv")
    with pytest.raises(UdaError, match="already exists"):
        export(run, "torch", tmp_path / "mine.csv")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("mine.csv", "mine")]


def test_a_folder_with_no_readable_image_is_an_error(own, tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"")
    with pytest.raises(UdaError, match=r"None of the images can be read: .*a\.jpg"):
        predict(own[1], tmp_path, tmp_path / "labels.csv")
    assert not (tmp_path / "labels.csv").exists()


def test_copies_stay_inside_their_folder_and_never_collide(tmp_path):
    classes = ["../up", str(tmp_path / "absolute"), "..", ".", "", "a/b", "a\\b", "Cat", "cat", "NUL", "\0", "猫" * 300]
    paths = [f"{folder}/{name}" for folder in "ab" for name in ("x.png", "X.PNG", "x-2.png")]
    for path in paths:
        (tmp_path / "in" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / path).write_text(path)
    indices = np.repeat(np.arange(len(classes)), len(paths))
    found = Predictions(classes, paths * len(classes), indices, np.ones(len(indices)))
    found.copy_into_class_folders(tmp_path / "in", tmp_path / "out")
    assert {path.name for path in tmp_path.iterdir()} == {"in", "out"}
    folders = list((tmp_path / "out").iterdir())
    assert len({folder.name.casefold() for folder in folders}) == len(classes)
    for folder in folders:
        assert len({file.name.casefold() for file in folder.iterdir()}) == len(paths)
        assert sorted(file.read_text() for file in folder.iterdir()) == sorted(paths)


def tampered(run, folder, **groups):
    shutil.copytree(run.folder, folder)
    saved = torch.load(run.model, weights_only=True)
    for group, changes in groups.items():
        saved["config"][group] |= changes
    torch.save(saved, folder / "model.pt")
    return folder


def test_a_strangers_class_is_imported_only_on_request(own, tmp_path, monkeypatch):
    (tmp_path / "strangers_method.py").write_text(
        "from uda_lightning.methods.source_only import SourceOnly\nclass Own(SourceOnly): ...\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    folder = tampered(own[1], tmp_path / "run", method={"_target_": "strangers_method.Own"})
    with pytest.raises(UdaError, match="trust=true"):
        load_model(folder)
    assert "strangers_method" not in sys.modules
    assert type(load_model(folder, trust=True).method).__name__ == "Own"


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"backbone": {"_target_": "uda_lightning.nets.pretrained.torch.nn.Linear"}}, "trust=true"),
        ({"backbone": {"_target_": "uda_lightning.nets.pretrained.Path"}}, "subclass of Backbone"),
        ({"backbone": {"model": "local-dir:elsewhere"}}, "trust=true"),
        ({"backbone": {"normalize": "${oc.env:HOME}"}}, r"'\$\{oc.env:HOME\}'"),
        ({"backbone": {"size": 100_000}}, "limit"),
        ({"backbone": {"width": 5}}, "does not fit"),
        ({"method": {"_target_": ["a"]}}, "does not fit"),
    ],
)
def test_a_tampered_configuration_is_refused(own, tmp_path, groups, message):
    with pytest.raises(UdaError, match=message):
        load_model(tampered(own[1], tmp_path / "run", **groups))


def test_a_model_file_runs_no_code_and_damage_is_named(own, tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    folder = tampered(own[1], tmp_path / "run", method={"extra": Payload()})
    with pytest.raises(UdaError, match="not one of our files"):
        load_model(folder)
    assert not (tmp_path / "touched").exists()
    whole = own[1].model.read_bytes()
    for length in (0, 10, len(whole) // 2, len(whole) - 1):
        (folder / "model.pt").write_bytes(whole[:length])
        with pytest.raises(UdaError, match="damaged"):
            load_model(folder)
    (folder / "model.pt").unlink()
    (folder / "results.json").unlink()
    with pytest.raises(UdaError, match="has not finished"):
        load_model(folder)


@pytest.mark.parametrize("frozen", ["true", "false"])
def test_a_pretrained_backbone_loads_from_the_runs_folder_alone(own, tmp_path, frozen, monkeypatch):
    import timm

    root, weights = own[0], tmp_path / "weights.pth"
    torch.save(timm.create_model("test_resnet").state_dict(), weights)
    backbone = ("backbone=resnet18", "backbone.model=test_resnet", "backbone.size=32", f"backbone.weights={weights}")
    run = train_on_folders(root, *backbone, f"backbone.frozen={frozen}", "steps=4", out=tmp_path / "run")
    weights.unlink()
    monkeypatch.setenv("UDA_CACHE_DIR", str(tmp_path / "empty"))
    monkeypatch.setattr(socket, "socket", None)
    expected = [float(row["confidence"]) for row in rows(run.folder / "predictions.csv")]
    assert predict(run, root / "target", device="cpu").confidences.tolist() == pytest.approx(expected, abs=0.02)
    if frozen == "true":
        (run.folder / "extractor.pt").unlink()
        with pytest.raises(UdaError, match=r"lacks extractor\.pt"):
            load_model(run)


def test_the_unadapted_model_can_be_used(tmp_path):
    run = train_tiny(tmp_path, "method=adda")
    pixels = torch.randint(256, (2, 16, 16, 1), dtype=torch.uint8)
    assert not load_model(run.checkpoint.with_name("unadapted.pt"))(pixels).equal(load_model(run)(pixels))


def test_a_segmentation_run_writes_masks(own, tmp_path):
    run = train_tiny(tmp_path / "run", "data=toy_pixels", "backbone=toy_pixels", "method=source_only", "steps=2")
    predict(run, own[0] / "target", tmp_path / "masks", scale="fit", trust=True)
    assert Image.open(tmp_path / "masks" / "x60.png").size == (20, 24)
    assert not (run.folder / "predictions.csv").exists()
