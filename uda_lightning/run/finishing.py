"""Score the delivered model and write a run's results."""

import platform
import time
from importlib.metadata import version
from typing import Any

from lightning import Callback, Trainer

from uda_lightning.data.splits import Domains
from uda_lightning.engine.checkpoints import FORMAT
from uda_lightning.engine.monitor import Monitor
from uda_lightning.run.config import Config
from uda_lightning.run.folder import Run
from uda_lightning.run.records import save_model
from uda_lightning.run.trainer import hardware_name

LIBRARIES = ("uda-lightning", "torch", "torchvision", "lightning", "timm", "numpy")


class Finishing(Callback):
    """`domains` is what the method saw; `images` is the same before a frozen backbone turned it into features."""

    def __init__(
        self, run: Run, config: Config, monitor: Monitor, domains: Domains, images: Domains, started: float
    ) -> None:
        self.run, self.config, self.monitor, self.method = run, config, monitor, monitor.method
        self.domains, self.images, self.started = domains, images, started

    def on_train_end(self, trainer: Trainer, _: Any) -> None:
        # Every rank takes part in scoring.
        results = self._results(trainer)
        if trainer.is_global_zero:
            self.run.write_metrics(self.monitor.history)
            save_model(self.method, self.config, self.run.model)
            results["seconds"]["total"] = round(time.perf_counter() - self.started, 2)
            # Last, because this file is what marks the run as finished.
            self.run.write_results(results)

    def _results(self, trainer: Trainer) -> dict[str, Any]:
        config, monitor, method, domains = self.config, self.monitor, self.method, self.domains
        metric, validations = config["data"]["metric"], monitor.validations
        selected_step = monitor.deliver()
        selected = next(row for row in validations if row["step"] == selected_step)
        best = max(validations, key=lambda row: row.get(f"target/{metric}", 0))
        source = monitor.outputs(monitor.source, source=True) if len(monitor.source) else None
        summary = method.summary()
        return {
            "format": FORMAT,
            **{group: config[group]["name"] for group in ("method", "data", "backbone")},
            "seed": config["seed"],
            "steps": method.steps_done,
            "metric": metric,
            "target": section(selected, "target"),
            "source": source and method.task.scores(source.confusion),
            "last": section(validations[-1], "target"),
            "oracle": section(best, "target") and {**(section(best, "target") or {}), "step": best["step"]},
            "unadapted": next(
                (section(row, "target") for row in validations if row["step"] == monitor.before_step), None
            ),
            "label_free": section(selected, "label_free"),
            "selection": {"rule": config["select"], "step": selected_step},
            "protocol": {
                "supervised": bool(method.shots),
                "oracle_selection": config["select"] == "oracle",
                "scored_on_adaptation_images": domains.target_test is domains.target
                or config["data"]["score"] == "train",
                "batch_norm": method.given.batch_norm,
                "source_balance": config["data"]["balance"],
                "images": {"source": len(domains.source), "target": len(domains.target), "scored": len(monitor.scored)},
            },
            "seconds": {"train": round(monitor.seconds, 2)},
            "warnings": [*domains.warnings, *summary.pop("warnings", ())],
            "details": summary,
            "hardware": {
                "device": hardware_name(method.device),
                "ranks": trainer.world_size,
                "precision": trainer.precision,
                "captured_stages": method.captured_stages,
                "compiled": method.compiled,
            },
            "versions": {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}},
            "fingerprints": config.get("fingerprints"),
        }


def section(row: dict[str, Any], name: str) -> dict[str, float] | None:
    """The columns `name/...` of a row of the history."""
    return {key.partition("/")[2]: value for key, value in row.items() if key.startswith(f"{name}/")} or None
