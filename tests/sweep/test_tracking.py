"""W&B, read back from its offline files, and TensorBoard."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
import yaml
from commands import offline_runs, wandb_environment
from lightning import Callback
from PIL import Image
from support import CONFIGS, TINY, train_in_pieces, train_tiny

from uda_lightning import conf
from uda_lightning.cli.train import main
from uda_lightning.run.config import compose
from uda_lightning.run.folder import Run
from uda_lightning.run.loggers import tracking


@pytest.fixture(autouse=True)
def wandb(tmp_path, monkeypatch):
    for name, value in wandb_environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    import wandb

    yield wandb
    wandb.teardown()


class Pictures(Callback):
    """Leaves pictures where a method and the report leave theirs."""

    def __init__(self, folder):
        self.folder = folder / "images"

    def on_train_start(self, *_):
        self.folder.mkdir(exist_ok=True)
        for shade, name in enumerate(("translated_0000006", "examples", "tsne")):
            Image.new("L", (4, 4), shade).save(self.folder / f"{name}.png")


def logged(run, prefix):
    return {(key.partition(".")[0], row["step"]) for row in run["history"] for key in row if key.startswith(prefix)}


def test_what_a_run_records(tmp_path, capsys):
    out = tmp_path / "run"
    options = ("logger=wandb", "logger.model=true", "logger.images=true", "logger.tags=[mine]", "select=oracle")
    run = train_tiny(out, "method=dann", *options, callbacks=[Pictures(out)])
    (tracked,) = offline_runs(out)
    assert tracked["exit"] == 0
    assert tracked["name"].startswith("dann-toy-compact-")
    assert tracked["tags"] == ["dann", "toy", "compact", "oracle", "mine"]
    assert tracked["config"]["optimizer"] == run.config["optimizer"]
    assert tracked["axes"] == {"*": "step"}
    scores = [(row["step"], row["target/accuracy"]) for row in tracked["history"] if "target/accuracy" in row]
    assert scores == [(row["step"], row["target/accuracy"]) for row in run.metrics]
    assert tracked["summary"]["score"] == tracked["summary"]["target/accuracy"] == run.results["target"]["accuracy"]
    assert logged(tracked, "pictures/") == {("pictures/translated", 6)}
    assert {key for key, _ in logged(tracked, "report/")} >= {"report/examples", "report/tsne", "report/scores"}
    assert "model" in tracked["artifacts"]
    assert f"wandb sync {out}/wandb/offline-run-" in capsys.readouterr().err


@pytest.mark.parametrize(("data", "shown"), [("folders", 1), ("fonts_optdigits", 3)])
def test_a_users_images_stay_at_home(tmp_path, data, shown):
    folders = ["data.source=a", "data.target=b"] if data == "folders" else []
    config = compose(["method=dann", f"data={data}", *folders, "backbone=compact", "logger=wandb"])
    with tracking(Run(tmp_path), config):
        Pictures(tmp_path).on_train_start()
    (tracked,) = offline_runs(tmp_path)
    assert len(tracked["images"]) == shown
    assert any(name.startswith("tsne") for name in tracked["images"])
    assert tracked["artifacts"] == []


def test_a_resumed_run_continues_its_wandb_run(tmp_path):
    train_in_pieces(tmp_path / "run", [7], "method=dann", "logger=wandb")
    first, second = sorted(offline_runs(tmp_path / "run"), key=lambda tracked: -tracked["exit"])
    assert (first["id"], first["name"]) == (second["id"], second["name"])
    assert (first["exit"], second["exit"]) == (1, 0)
    assert [logged(tracked, "loss/task") for tracked in (first, second)] == [{("loss/task", 6)}, {("loss/task", 12)}]


def test_with_no_login_the_run_goes_on_offline(tmp_path, monkeypatch, capsys, wandb):
    for name in ("WANDB_MODE", "WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NETRC", str(tmp_path / "no-netrc"))
    monkeypatch.chdir(tmp_path)
    init = wandb.init
    monkeypatch.setattr(wandb, "init", lambda **given: init(**given) if given["mode"] == "offline" else pytest.fail())
    train_tiny(tmp_path / "run", "method=source_only", "logger=wandb")
    assert offline_runs(tmp_path / "run")[0]["exit"] == 0
    assert "wandb login && wandb sync" in capsys.readouterr().err


def test_the_command_of_a_sweeps_agent(tmp_path, monkeypatch):
    from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

    sweep = yaml.safe_load(Path(conf.__path__[0], "wandb", "sweep.yaml").read_text())
    drawn = {key: {"value": one.get("value", one.get("min"))} for key, one in sweep["parameters"].items()}
    macros = create_sweep_command_args({"args": drawn}) | {"env": [], "program": [sweep["program"]]}
    command = [word for part in sweep["command"] for word in (macros[part[2:-1]] if part[0] == "$" else [part])]
    assert command[0] == "uda-train"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep1")
    monkeypatch.setenv("WANDB_RUN_ID", "chosen1")
    monkeypatch.setattr("sys.argv", [*command, *TINY, "-cd", str(CONFIGS)])
    monkeypatch.setattr("sys.path", list(sys.path))
    monkeypatch.setattr("uda_lightning.cli.train.clear_errors", nullcontext)
    main()
    (tracked,) = offline_runs(tmp_path / "runs" / "wandb-sweep1" / "chosen1")
    assert tracked["id"] == "chosen1"
    assert tracked["config"]["optimizer"]["lr"] == sweep["parameters"]["optimizer.lr"]["min"]
    assert sweep["metric"]["name"] in tracked["summary"]


def test_the_dashboard_shows_what_runs_log(tmp_path):
    pytest.importorskip("wandb_workspaces")
    from uda_lightning.cli.dashboard import workspace

    out = tmp_path / "run"
    train_tiny(out, "method=dann", "logger=wandb", "report=true")
    (tracked,) = offline_runs(out)
    known = {*tracked["summary"], *(key for key, _ in logged(tracked, "")), "target/miou"}
    view = workspace("team", "project")
    for panel in (panel for section in view.sections for panel in section.panels):
        for field in ("x", "y", "metrics", "media_keys"):
            keys = getattr(panel, field, [])
            assert {getattr(key, "name", key) for key in (keys if isinstance(keys, list) else [keys])} <= known
    assert "setup" in tracked["config"]
    assert "setup" in json.dumps(view._to_model().model_dump(mode="json")["spec"]["section"]["run_sets"][0]["grouping"])


def test_tensorboard(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    out = tmp_path / "run"
    run = train_tiny(out, "method=dann", "logger=tensorboard", callbacks=[Pictures(out)])
    events = EventAccumulator(str(out / "tensorboard")).Reload()
    losses = {event.step: event.value for event in events.Scalars("loss/task")}
    assert losses == pytest.approx({row["step"]: row["loss/task"] for row in run.metrics})
    assert [event.step for event in events.Images("pictures/translated")] == [6]
