"""Step times of a plain loop and of our Trainer, measured the same way."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

import torch
from lightning import Callback

from uda_lightning import train
from uda_lightning.run.trainer import hardware_name

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
ROUNDS = 5


class Stopwatch(Callback):
    """The median over a few rounds of `steps` steps each, after `warmup` steps."""

    def __init__(self, warmup: int, steps: int) -> None:
        self.warmup, self.steps, self.total = warmup, steps, warmup + ROUNDS * steps
        self.done = 0
        self.times: list[float] = []

    def tick(self) -> None:
        self.done += 1
        if self.warmup <= self.done <= self.total and (self.done - self.warmup) % self.steps == 0:
            if DEVICE.type == "cuda":
                torch.cuda.synchronize()
            self.times.append(time.perf_counter())

    def on_train_batch_end(self, *_: Any) -> None:
        self.tick()

    @property
    def milliseconds(self) -> float:
        rounds = (end - start for start, end in zip(self.times[:-1], self.times[1:], strict=True))
        return 1000 * statistics.median(rounds) / self.steps


class _Timed(Exception):
    pass


class StageTimer(Stopwatch):
    """Starts a run at one of its stages, and ends it once that is timed."""

    def __init__(self, warmup: int, steps: int, stage: int = 0) -> None:
        super().__init__(warmup, steps)
        self.stage = stage

    def setup(self, trainer: Any, method: Any, stage: str) -> None:
        # One step early, within the warm-up, so that the stage before ends as usual.
        method.steps_done = max(0, method.schedule[self.stage][1].start - 1)

    def on_train_batch_end(self, trainer: Any, method: Any, outputs: Any, batch: Any, *_: Any) -> None:
        self.tick()
        if self.done == self.total:
            self.finish(method, batch)
            raise _Timed

    def finish(self, method: Any, batch: Any) -> None:
        """For measurements on the method as it trains."""

    def run(self, *overrides: str, **settings: Any) -> float:
        """Milliseconds per batch, between two checkpoints."""
        quiet = ("trainer.enable_progress_bar=false", "engine.reuse_pretraining=false", "engine.compile=false")
        with tempfile.TemporaryDirectory() as out:
            try:
                train(*quiet, *overrides, steps=1000 * self.total, out=out, callbacks=[self], **settings)
            except _Timed:
                return self.milliseconds
        raise RuntimeError("The run ended before it was timed.")


def time_loop(step: Callable[[Any], object], batches: Iterable[Any], warmup: int, steps: int) -> float:
    """Milliseconds per batch of a plain loop, including the wait for data."""
    watch = Stopwatch(warmup, steps)
    for batch in islice(batches, watch.total):
        step(batch)
        watch.tick()
    return watch.milliseconds


def time_trainer(*overrides: str, warmup: int, steps: int, stage: int = 0, **settings: Any) -> float:
    """Milliseconds per batch of one stage of a real run."""
    return StageTimer(warmup, steps, stage).run(*overrides, **settings)


def print_comparison(title: str, times: Mapping[str, float], unit: str = "ms per step") -> None:
    """A Markdown table, with each row's speed relative to the first."""
    print(f"\n{title}, on {hardware_name(DEVICE)}, torch {torch.__version__}\n")
    print(f"| | {unit} | speed-up |\n|---|--:|--:|")
    baseline = next(iter(times.values()))
    for name, measured in times.items():
        print(f"| {name} | {measured:.1f} | {baseline / measured:.1f}x |", flush=True)
