"""Score the delivered model and write a run's results."""

import platform
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

from lightning import Callback, Trainer

from uda_lightning.data.splits import Domains
from uda_lightning.engine.checkpoints import FORMAT
from uda_lightning.engine.monitor import Monitor
from uda_lightning.evaluation.outputs import spaced
from uda_lightning.evaluation.selection import DEFAULT_RULE, choose
from uda_lightning.run.config import Config
from uda_lightning.run.folder import Run
from uda_lightning.run.records import save_model
from uda_lightning.run.trainer import hardware_name

LIBRARIES = ("uda-lightning", "torch", "torchvision", "lightning", "timm", "numpy")
# Predictions kept in results.json, by which runs on one target can be compared.
SAMPLE_PREDICTIONS = 500


class Finishing(Callback):
    """`domains` is what the method saw; `images` is the same before a frozen backbone turned it into features."""

    def __init__(
        self, run: Run, config: Config, monitor: Monitor, domains: Domains, images: Domains, started: float
    ) -> None:
        self.run, self.config, self.monitor, self.method = run, config, monitor, monitor.method
        self.domains, self.images = domains, images
        monitor.started = started

    def on_fit_start(self, trainer: Trainer, _: Any) -> None:
        # A run that was killed after its last step has nothing to train, and Lightning then skips `on_train_end`.
        if self.method.steps_done == self.method.given.steps:
            self.on_train_end(trainer, None)

    def on_train_end(self, trainer: Trainer, _: Any) -> None:
        # Every rank takes part in scoring.
        results = self._results(trainer)
        if trainer.is_global_zero:
            self.run.write_metrics(self.monitor.history)
            save_model(self.method, self.config, self.run.model)
            backbone = self.method.given.backbone
            if backbone.frozen and self.method.task.name == "classification":
                from uda_lightning.run.frozen import keep_extractor

                keep_extractor(backbone, self.run.folder)
            if getattr(self.method, "splits_easy_and_hard", False):
                from uda_lightning.report.easy_hard import describe

                results["details"] |= describe(self.method, self.images, self.run.folder, self.config["report"])
            results["seconds"]["total"] = round(self.monitor.total_seconds, 2)
            # Last, because this file is what marks the run as finished.
            self.run.write_results(results)

    def _results(self, trainer: Trainer) -> dict[str, Any]:
        config, monitor, method, domains = self.config, self.monitor, self.method, self.domains
        metric, validations = config["data"]["metric"], monitor.validations
        selected, choice = monitor.deliver(), choose(validations, DEFAULT_RULE)
        best = max(validations, key=lambda row: row.get(f"target/{metric}", 0))
        source = monitor.outputs(monitor.source, source=True) if len(monitor.source) else None
        summary = method.summary()
        return {
            "format": FORMAT,
            **{group: config[group]["name"] for group in ("method", "data", "backbone")},
            "task": task_name(config, domains),
            "experiment": config.get("experiment"),
            "auto": config.get("auto"),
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
            "selection": {"rule": config["select"], "step": selected["step"]},
            "label_free_choice": {"rule": DEFAULT_RULE, "step": choice["step"], "target": section(choice, "target")},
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
            "warnings": [*domains.warnings, *summary.pop("warnings", ()), *self._collapse_warnings(selected)],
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
            "validations": [
                {key: value for key, value in row.items() if not key.startswith("loss/")} for row in validations
            ],
            "sample_predictions": " ".join(
                map(str, spaced(monitor.predicted[validations.index(selected)], SAMPLE_PREDICTIONS).tolist())
            ),
        }

    def _collapse_warnings(self, selected: dict[str, Any]) -> list[str]:
        monitor, classes = self.monitor, len(self.domains.classes)
        last = monitor.validations[-1]
        if not selected["label_free/collapsed"]:
            passed_over = f"The model had collapsed by its last step, so step {selected['step']} is delivered."
            return [passed_over] if last["label_free/collapsed"] else []
        finding = (
            f"The model has collapsed: it puts the target into the equivalent of "
            f"{selected['label_free/effective_classes']:.1f} of {classes} classes"
        )
        if not monitor.sure:
            return [f"{finding}. Unless the target really has one class, train for more steps or adapt more weakly."]
        widest = max(monitor.validations, key=lambda row: row["label_free/effective_classes"])
        kept = (
            f" The unadapted model is {self.run.checkpoint.with_name('unadapted.pt')}." if monitor.before_step else ""
        )
        return [
            f"{finding}, down from {widest['label_free/effective_classes']:.1f} at step {widest['step']}. "
            f"Adapt more weakly, or use select={DEFAULT_RULE}, which passes over collapsed checkpoints.{kept}"
        ]


def task_name(config: Config, domains: Domains) -> str:
    """`office31:amazon->webcam`, or just the data's name where that says which pair it is."""
    data = config["data"]
    if "target" not in data or data["name"] == f"{data.get('source')}_{data['target']}":
        return data["name"]
    sides = (data.get("source") or domains.source_names, data["target"])
    source, target = (
        "+".join(PurePath(str(name)).name for name in (side if isinstance(side, list) else [side])) for side in sides
    )
    return f"{data['name']}:{source}->{target}"


def section(row: dict[str, Any], name: str) -> dict[str, float] | None:
    """The columns `name/...` of a row of the history."""
    return {key.partition("/")[2]: value for key, value in row.items() if key.startswith(f"{name}/")} or None
