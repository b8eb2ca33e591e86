"""`logger=wandb`: one W&B run for each of ours, however often it is resumed."""

import os
import shlex
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import wandb

from uda_lightning.errors import UdaError, unknown
from uda_lightning.files import fingerprint
from uda_lightning.report.comparison import settings_of
from uda_lightning.run.config import Config
from uda_lightning.run.folder import Run
from uda_lightning.run.tracker import Tracker

STEP = "step"
MODES = ("auto", "online", "offline")
# The only pictures known to show nothing of the data's images.
CHARTS = ("report/curves", "report/tsne", "report/class_shares", "report/confusion")
LONGEST_TAG = 64


class WandB(Tracker):
    def __init__(self, run: Run, config: Config) -> None:
        super().__init__(run, config)
        options, data = config["logger"], config["data"]
        if options["mode"] not in MODES:
            raise unknown("logger.mode", options["mode"], MODES)
        if options["images"] not in ("auto", True, False):
            raise unknown("logger.images", options["images"], ("auto", "true", "false"))
        public = data["_target_"].startswith("uda_lightning.") and "paths" not in data
        self.show_data = public if options["images"] == "auto" else options["images"]
        try:
            self.experiment = self._start(_mode(options["mode"]))
        except (wandb.Error, ValueError) as error:
            reason = " ".join(str(error).split())
            raise UdaError(
                f"W&B refused the run ({reason}). Correct the logger.* settings, or go on without its server: "
                f"uda-train resume={run.folder} logger.mode=offline"
            ) from error
        self.experiment.define_metric(STEP)
        self.experiment.define_metric("*", step_metric=STEP)

    def _start(self, mode: Any) -> wandb.Run:
        config, options = self.config, self.config["logger"]
        names = [str(config[group]["name"]) for group in ("method", "data", "backbone")]
        settings = settings_of(config)
        # Runs with one `setup` differ only in their seed, so a dashboard may average them.
        setup = "-".join([*names, fingerprint(settings | {"seed": None})[:6]])
        oracle = ["oracle"] * (config["select"] == "oracle" or settings["tuned_by_oracle"])
        own_tags = options["tags"] if isinstance(options["tags"], list) else [options["tags"]]
        return wandb.init(
            project=str(options["project"]),
            entity=options["entity"] and str(options["entity"]),
            dir=self.run.folder,
            id=self._identifier(),
            resume="allow",
            allow_val_change=True,
            reinit="create_new",
            name=f"{setup}-seed{config['seed']}",
            group=config.get("sweep", {}).get("name") and str(config["sweep"]["name"]),
            tags=[str(tag)[:LONGEST_TAG] for tag in (*names, *oracle, *own_tags)],
            config={key: value for key, value in config.items() if key not in ("resume", "search")} | {"setup": setup},
            mode=mode,
            # A notebook's code includes its outputs, which may show the user's images.
            save_code=False,
            settings=wandb.Settings(console="off", silent=True),
        )

    def _identifier(self) -> str:
        """Kept in the run's folder. An agent of W&B Sweeps has chosen it already."""
        file = "wandb/id.txt"
        if not (self.run.folder / file).exists():
            from_agent = "WANDB_SWEEP_ID" in os.environ and os.environ.get("WANDB_RUN_ID")
            self.run.write_text(file, from_agent or uuid.uuid4().hex[:12])
        return (self.run.folder / file).read_text(encoding="utf-8").strip()

    def send_metrics(self, metrics: Mapping[str, float], step: int) -> None:
        self.experiment.log({**metrics, STEP: step})

    def send_picture(self, key: str, file: Path, step: int) -> None:
        if self.show_data or key in CHARTS:
            self.experiment.log({key: wandb.Image(str(file)), STEP: step})

    def close(self) -> None:
        tracked = self.experiment
        offline, folder, address = tracked.offline, tracked.settings.sync_dir, tracked.settings.run_url
        try:
            if self.run.finished:
                self._send_results(self.run.results)
        finally:
            tracked.finish(exit_code=0 if self.run.finished else 1)
        if offline:
            print(f"W&B ran offline. To upload: wandb login && wandb sync {shlex.quote(folder)}", file=sys.stderr)
        elif address:
            print(f"On W&B: {address}", file=sys.stderr)

    def _send_results(self, results: Mapping[str, Any]) -> None:
        tracked, metric = self.experiment, results["metric"]
        sections = {name: results[name] for name in ("target", "unadapted", "last", "oracle", "source")}
        sections["label_free_choice"] = results["label_free_choice"]["target"]
        scores = [[name, key, value] for name, section in sections.items() for key, value in (section or {}).items()]
        columns = list(dict.fromkeys(key for row in results["validations"] for key in row))
        validations = [[row.get(column) for column in columns] for row in results["validations"]]
        tables = {
            "report/scores": wandb.Table(["model", "score", "value"], scores),
            "report/validations": wandb.Table(list(columns), validations),
        }
        tracked.log(tables | {STEP: results["steps"]})

        # The summary describes the delivered model, which need not be the last one.
        numbers = sections | {name: results[name] for name in ("label_free", "seconds")}
        summary = {
            f"{name}/{key}": value for name, section in numbers.items() for key, value in (section or {}).items()
        }
        summary |= {"score": results["target"][metric]} if results["target"] else {}
        tracked.summary.update(summary | {key: results[key] for key in ("task", "metric", "protocol", "warnings")})
        if results["protocol"]["supervised"]:
            tracked.tags = (*(tracked.tags or ()), "supervised")
        if self.config["logger"]["model"]:
            tracked.log_artifact(self.run.model, f"model-{tracked.id}", type="model")


def _mode(asked: str) -> str:
    """W&B's own switches, such as WANDB_MODE and `wandb offline`, count as much as ours."""
    if asked != "auto":
        return asked
    configured = wandb.setup().settings.mode
    if configured != "online":
        return configured
    return "online" if wandb.run or wandb.login(prompt=False, verify=False) else "offline"
