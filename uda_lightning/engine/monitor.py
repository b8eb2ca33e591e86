"""Curves, validation and the choice of the delivered model."""

import math
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from lightning import Callback, Trainer
from torch import Tensor

from uda_lightning.data.splits import UNLABELLED, Domains, Split
from uda_lightning.engine.distributed import gather_objects
from uda_lightning.engine.inference import infer
from uda_lightning.engine.method import Method
from uda_lightning.errors import UdaError, unknown
from uda_lightning.evaluation.collapse import collapsed, effective_classes, sure_labels
from uda_lightning.evaluation.label_free import label_free_scores
from uda_lightning.evaluation.outputs import Outputs, spaced
from uda_lightning.evaluation.selection import NEED_HELD_OUT_SOURCE, RULES, choose, harm

# Images of each domain behind the label-free scores.
SAMPLE = 3000
# Rows of each domain that are kept from before adaptation, to compare with afterwards.
PICTURED = 1000
# What a checkpoint keeps of the monitor.
STATE = ("history", "before", "sure", "predicted", "ensemble", "candidates", "seconds")


class Monitor(Callback):
    """Records losses and scores in `history`, stops a diverged run, and remembers the best model by `select`.

    Target labels feed only the `target/` columns, which selection reads only under `select=oracle`.
    """

    def __init__(self, method: Method, domains: Domains, metric: str, select: str, validate_every: int) -> None:
        if select not in ("last", "guarded", "oracle", *RULES):
            raise unknown("select", select, ("last", "guarded", "oracle", *RULES))
        if select == "oracle" and not domains.target_test.labelled:
            raise UdaError("select=oracle needs target labels. Give data.target_labels=, or use select=last.")
        if select in NEED_HELD_OUT_SOURCE and not len(domains.source_test):
            raise UdaError(f"select={select} needs held-out source images, and this source has none. Try select=bnm.")
        self.method, self.metric, self.select = method, metric, select
        self.source, self.target = domains.source_test.sample(SAMPLE), domains.target.sample(SAMPLE)
        self.pictured_source = self.source if len(self.source) >= PICTURED // 10 else domains.source.sample(PICTURED)
        test = domains.target_test
        self.scored = test.subset(np.flatnonzero(test.labels != UNLABELLED))
        first, first_span = method.schedule[0]
        # The step whose model stands for "before adaptation".
        self.before_step = first_span.stop if first.pretraining else 0
        # Pretraining may come from the cache, so nothing may depend on looking inside it.
        regular = {
            step for step in range(validate_every, method.given.steps, validate_every) if step > self.before_step
        }
        self.validation_steps = regular | {span.stop for _, span in method.schedule}

        self.history: list[dict[str, Any]] = []
        self.before: dict[str, list[Tensor]] = {}
        self.sure: list[Tensor] = []  # of each sound validation, to judge collapse against
        self.predicted: list[Tensor] = []  # at each validation
        self.ensemble = torch.zeros(())  # the sum of the validations' probabilities
        self.candidates: dict[int, dict[str, Tensor]] = {}  # by step, the weights that may yet be selected
        self.seconds = 0.0  # in training steps, without validation and checkpoints
        self.started, self._earlier_pieces = time.perf_counter(), 0.0
        self._outputs: dict[tuple[str, bool], Outputs] = {}

    def outputs(self, split: Split, source: bool = False) -> Outputs:
        """The current model's outputs, computed once however many scores need them."""
        key = (split.fingerprint, source)
        if key not in self._outputs:
            self._outputs[key] = infer(self.method, split, source)
        return self._outputs[key]

    def both_domains(self) -> dict[str, Outputs]:
        """The current model's outputs for a few rows of each domain, always the same ones."""
        target = self.outputs(self.target)
        # A source-free run has no source rows.
        source = self.outputs(self.pictured_source, source=True) if len(self.pictured_source) else target.thinned(0)
        return {"source": source.thinned(PICTURED), "target": target.thinned(PICTURED)}

    @property
    def validations(self) -> list[dict[str, Any]]:
        return [row for row in self.history if "label_free/entropy" in row]

    @property
    def total_seconds(self) -> float:
        """Since `started`, plus what the run took before it was resumed."""
        return self._earlier_pieces + time.perf_counter() - self.started

    @property
    def harm(self) -> str | None:
        """Under `select=guarded`, why the unadapted model is preferred to the latest."""
        guarded = self.select == "guarded" and self.before_step
        return harm(self.validations[0], self.validations[-1]) if guarded else None

    @property
    def selected(self) -> dict[str, Any]:
        """The validation that `select` prefers."""
        if self.select == "oracle":
            return max(reversed(self.validations), key=lambda row: row[f"target/{self.metric}"])
        if self.select in RULES:
            return choose(self.validations, self.select)
        return self.validations[0 if self.harm else -1]

    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        step = self.method.steps_done
        if step == self.before_step and not self.before:
            self._remember_before()
            if step in self.validation_steps:
                self._validate(trainer)
        self._clock = time.perf_counter()

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        self._outputs.clear()
        step = self.method.steps_done
        validate = step in self.validation_steps
        if not validate and step % max(trainer.log_every_n_steps, 1):  # type: ignore[attr-defined]
            return
        self.stop_clock()
        self._record(trainer, {f"loss/{name}": loss for name, loss in self.finite_losses().items()})
        if step == self.before_step:
            self._remember_before()
        if validate:
            self._validate(trainer)
        self.start_clock()

    def start_clock(self) -> None:
        self._clock = time.perf_counter()

    def stop_clock(self) -> None:
        if self.method.device.type == "cuda":
            torch.cuda.current_stream().synchronize()
        self.seconds += time.perf_counter() - self._clock

    def finite_losses(self) -> dict[str, float]:
        """The last step's losses, averaged over the ranks."""
        shares = gather_objects({name: loss.item() for name, loss in self.method.losses.items()})
        losses = {name: sum(share[name] for share in shares) / len(shares) for name in shares[0]}
        for name, loss in losses.items():
            if not math.isfinite(loss):
                raise self.diverged(f"its {name} loss is {loss}")
        return losses

    def diverged(self, evidence: str) -> UdaError:
        return UdaError(
            f"The run diverged by step {self.method.steps_done}: {evidence}. "
            "Try a lower optimizer.lr or method weight, or trainer.precision=32-true."
        )

    def _remember_before(self) -> None:
        self.before = {side: list(outputs) for side, outputs in self.both_domains().items()}

    def _validate(self, trainer: Trainer) -> None:
        source = self.outputs(self.source, source=True) if len(self.source) else None
        target = self.outputs(self.target)
        if not all(outputs.logits.isfinite().all() for outputs in (source, target) if outputs):
            raise self.diverged("its predictions are not finite")
        features, logits = spaced(target.features, SAMPLE), spaced(target.logits, SAMPLE)
        scores = label_free_scores(source, features, logits) | self._judge_predictions(logits)
        row = {f"label_free/{name}": score for name, score in scores.items()}
        if len(self.scored):
            scores = self.method.task.scores(self.outputs(self.scored).confusion)
            row |= {f"target/{name}": score for name, score in scores.items()}
        self._record(trainer, row)

        if self.method.steps_done < self.method.given.steps:
            self._keep_candidates()
            return
        for validation, predicted in zip(self.validations, self.predicted, strict=True):
            validation["label_free/ensemble"] = (predicted == self.ensemble.argmax(1)).float().mean().item()
        self.candidates = {step: state for step, state in self.candidates.items() if step == self.selected["step"]}

    def _keep_candidates(self) -> None:
        """Hold the weights of each validation that may yet be selected."""
        now = self.method.steps_done
        if self.select == "ensemble":  # until it is complete, any of them may turn out to agree with it best
            steps = [*self.candidates, now]
        elif self.select == "guarded":
            steps = [self.before_step]
        else:
            steps = [] if self.select == "last" else [self.selected["step"]]
        self.candidates = {step: state for step, state in self.candidates.items() if step in steps}
        if now in steps:
            self.candidates[now] = {key: value.to("cpu", copy=True) for key, value in self.method.state_dict().items()}

    def _judge_predictions(self, logits: Tensor) -> dict[str, float]:
        """Check for collapse, and add the predictions to the ensemble."""
        predicted = logits.argmax(1)
        unadapted = self.method.steps_done == self.before_step
        has_collapsed = not unadapted and collapsed(predicted, self.sure)
        if not has_collapsed:
            self.sure.append(sure_labels(logits))
        self.predicted.append(predicted)
        # A collapsed model has a say only if all are collapsed.
        self.ensemble = self.ensemble + logits.softmax(1) * (1e-6 if has_collapsed else 1)
        return {"effective_classes": effective_classes(predicted), "collapsed": float(has_collapsed)}

    def _record(self, trainer: Trainer, values: dict[str, float]) -> None:
        step = self.method.steps_done
        if not self.history or self.history[-1]["step"] != step:
            self.history.append(
                {"step": step, "stage": self.method.stage_at(step - 1)[0].name, "seconds": self.seconds}
            )
        self.history[-1] |= values
        for logger in trainer.loggers:
            logger.log_metrics(values, step)

    def deliver(self) -> dict[str, Any]:
        """Load the selected weights into the method, and return their validation."""
        selected = self.selected
        if selected["step"] != self.method.steps_done:
            self.method.load_state_dict(self.candidates[selected["step"]])
            self._outputs.clear()
        return selected

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in STATE} | {"total_seconds": self.total_seconds}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        vars(self).update({name: state_dict[name] for name in STATE}, _earlier_pieces=state_dict["total_seconds"])
