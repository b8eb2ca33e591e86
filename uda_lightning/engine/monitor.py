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
from uda_lightning.evaluation.label_free import NAMES, label_free_scores
from uda_lightning.evaluation.outputs import Outputs

# Images of each domain behind the label-free scores.
SAMPLE = 3000


class Monitor(Callback):
    """Records losses and scores in `history`, stops a diverged run, and remembers the best model by `select`.

    Target labels feed only the `target/` columns, which selection reads only under `select=oracle`.
    """

    def __init__(self, method: Method, domains: Domains, metric: str, select: str, validate_every: int) -> None:
        if select not in ("last", "oracle", *NAMES):
            raise unknown("select", select, ("last", "oracle", *NAMES))
        if select == "oracle" and not domains.target_test.labelled:
            raise UdaError("select=oracle needs target labels. Give data.target_labels=, or use select=last.")
        self.method, self.metric, self.select = method, metric, select
        self.source, self.target = domains.source_test.sample(SAMPLE), domains.target.sample(SAMPLE)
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
        self.best: dict[str, Any] = {}
        self.seconds = 0.0  # in training steps, without validation and checkpoints
        self._outputs: dict[tuple[str, bool], Outputs] = {}

    def outputs(self, split: Split, source: bool = False) -> Outputs:
        """The current model's outputs, computed once however many scores need them."""
        key = (split.fingerprint, source)
        if key not in self._outputs:
            self._outputs[key] = infer(self.method, split, source)
        return self._outputs[key]

    @property
    def validations(self) -> list[dict[str, Any]]:
        return [row for row in self.history if "label_free/entropy" in row]

    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        step = self.method.steps_done
        if step == self.before_step and not self.before:
            self._remember_before()
            if step in self.validation_steps:
                self._record(trainer, self._validate())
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
            self._record(trainer, self._validate())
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
        self.before = {"target": list(self.outputs(self.target))}
        if len(self.source):
            self.before["source"] = list(self.outputs(self.source, source=True))

    def _validate(self) -> dict[str, float]:
        source = self.outputs(self.source, source=True) if len(self.source) else None
        target = self.outputs(self.target)
        if not target.logits.isfinite().all():
            raise self.diverged("its predictions are not finite")
        scores = label_free_scores(source, target.features, target.logits)
        row = {f"label_free/{name}": score for name, score in scores.items()}
        if len(self.scored):
            scores = self.method.task.scores(self.outputs(self.scored).confusion)
            row |= {f"target/{name}": score for name, score in scores.items()}
        if self.select != "last":
            score = row[f"target/{self.metric}" if self.select == "oracle" else f"label_free/{self.select}"]
            if score >= self.best.get("score", -math.inf):
                weights = {name: value.to("cpu", copy=True) for name, value in self.method.state_dict().items()}
                self.best = {"score": score, "step": self.method.steps_done, "state_dict": weights}
        return row

    def _record(self, trainer: Trainer, values: dict[str, float]) -> None:
        step = self.method.steps_done
        if not self.history or self.history[-1]["step"] != step:
            self.history.append(
                {"step": step, "stage": self.method.stage_at(step - 1)[0].name, "seconds": self.seconds}
            )
        self.history[-1] |= values
        for logger in trainer.loggers:
            logger.log_metrics(values, step)

    def deliver(self) -> int:
        """Load the selected weights into the method, and return their step."""
        if self.best.get("step", self.method.steps_done) == self.method.steps_done:
            return self.method.steps_done
        self.method.load_state_dict(self.best["state_dict"])
        self._outputs.clear()
        return self.best["step"]

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history, "before": self.before, "best": self.best, "seconds": self.seconds}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        vars(self).update(state_dict)
