"""Score the delivered model and write a run's results."""

import platform
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

import torch
from lightning import Callback, Trainer

from uda_lightning.data.splits import Domains
from uda_lightning.data.streams import in_batches
from uda_lightning.engine.checkpoints import FORMAT
from uda_lightning.engine.inference import infer
from uda_lightning.engine.monitor import Monitor
from uda_lightning.evaluation.outputs import Outputs, spaced
from uda_lightning.evaluation.selection import DEFAULT_RULE, choose
from uda_lightning.run.config import Config
from uda_lightning.run.folder import Run
from uda_lightning.run.frozen import keep_extractor
from uda_lightning.run.labels import Predictions
from uda_lightning.run.model import has_extractor, save_model
from uda_lightning.run.trainer import hardware_name

LIBRARIES = ("uda-lightning", "torch", "torchvision", "lightning", "timm", "numpy")
# Predictions kept in results.json, by which runs on one target can be compared.
SAMPLE_PREDICTIONS = 500
# Bounds the features that are in memory while the whole target is labelled.
IMAGES_AT_ONCE = 2**14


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
        run, config, monitor, method = self.run, self.config, self.monitor, self.method
        # Every rank takes part in inference.
        results = self._results(trainer)
        predictions = self._label_target() if method.task.name == "classification" else None
        after = monitor.both_domains() if config["report"] else {}
        confusion = monitor.outputs(monitor.scored).confusion if config["report"] and len(monitor.scored) else None
        if not trainer.is_global_zero:
            return

        run.write_metrics(monitor.history)
        save_model(method, config, run.model)
        if has_extractor(method.given.backbone, config):
            results["warnings"] += keep_extractor(method.given.backbone, run.folder)
        if predictions:
            predictions.write_csv(run.folder / "predictions.csv")
        if getattr(method, "splits_easy_and_hard", False):
            with _optional("The easy and hard images could not be described", results["warnings"]):
                from uda_lightning.report.easy_hard import describe

                results["details"] |= describe(method, self.images, run.folder, config["report"])
        if config["report"]:
            started = monitor.total_seconds
            with _optional("report.html could not be made", results["warnings"]):
                from uda_lightning.run.reporting import write_report

                write_report(run, config, results, monitor, self.images, predictions, after, confusion)
            results["seconds"]["report"] = round(monitor.total_seconds - started, 2)
        results["seconds"]["total"] = round(monitor.total_seconds, 2)
        # Last, because this file is what marks the run as finished.
        run.write_results(results)

    def _label_target(self) -> Predictions:
        target, monitor = self.domains.target, self.monitor
        if len(target) == len(monitor.target):
            parts: Iterable[Outputs] = [monitor.outputs(monitor.target)]
        else:
            parts = (infer(self.method, target.subset(rows)) for rows in in_batches(len(target), IMAGES_AT_ONCE))
        confidences, indices = map(torch.cat, zip(*(part.logits.softmax(1).max(1) for part in parts), strict=True))
        return Predictions(self.domains.classes, target.names.tolist(), indices.numpy(), confidences.numpy())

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
                "oracle_selection": "oracle" in (config["select"], (config.get("sweep") or {}).get("objective")),
                "scored_on_adaptation_images": domains.target_test is domains.target
                or config["data"]["score"] == "train",
                "batch_norm": method.given.batch_norm,
                "source_balance": config["data"]["balance"],
                "images": {"source": len(domains.source), "target": len(domains.target), "scored": len(monitor.scored)},
            },
            "seconds": {"train": round(monitor.seconds, 2)},
            "warnings": [*domains.warnings, *summary.pop("warnings", ()), *self._selection_warnings(selected)],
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

    def _selection_warnings(self, selected: dict[str, Any]) -> list[str]:
        monitor, classes = self.monitor, len(self.domains.classes)
        last = monitor.validations[-1]
        if monitor.harm:
            return [f"Adapting seems to have hurt: {monitor.harm}. The unadapted model is delivered instead."]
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


@contextmanager
def _optional(failure: str, warnings: list[str]) -> Iterator[None]:
    """No fault in drawing may cost the user a trained model."""
    try:
        yield
    except Exception as error:
        warnings.append(f"{failure} ({type(error).__name__}: {error}). The model and the scores are not affected.")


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
