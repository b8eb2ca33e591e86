"""A progress bar with the time left; in a log file, a line for each validation."""

import time
from datetime import timedelta
from typing import Any

from lightning import Callback, Trainer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from uda_lightning.engine.monitor import Monitor


class ProgressBar(Callback):
    def __init__(self, monitor: Monitor) -> None:
        self.monitor, self.method = monitor, monitor.method
        self.bar: Progress | None = None

    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        self.started, self.first_step = time.monotonic(), self.method.steps_done
        console = Console(stderr=True)
        if trainer.is_global_zero and (console.is_terminal or console.is_jupyter):
            columns = (
                BarColumn(),
                MofNCompleteColumn(),
                TimeRemainingColumn(),
                TextColumn("left  {task.fields[losses]}"),
            )
            self.bar = Progress("{task.description}", *columns, console=console, transient=True, refresh_per_second=4)
            self.task = self.bar.add_task("", total=self.method.given.steps, completed=self.first_step, losses="")
            self.bar.start()

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        step, steps = self.method.steps_done, self.method.given.steps
        row = self.monitor.history[-1] if self.monitor.history else {}
        losses = "  ".join(f"{key[5:]} {value:.3g}" for key, value in row.items() if key.startswith("loss/"))
        stage = self.method.stage_at(step - 1)[0].name
        if self.bar:
            self.bar.update(self.task, completed=step, description=stage, losses=losses)
        elif trainer.is_global_zero and step in self.monitor.validation_steps:
            left = (time.monotonic() - self.started) * (steps - step) / (step - self.first_step)
            line = f"{stage} {step}/{steps}  {timedelta(seconds=round(left))} left  {losses}"
            Console(stderr=True).print(line, markup=False, soft_wrap=True)

    def on_train_end(self, *_: Any) -> None:
        if self.bar:
            self.bar.stop()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()
