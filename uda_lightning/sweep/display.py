"""One progress display for a whole sweep; in a log file, a line for each job."""

from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn

from uda_lightning.sweep.jobs import Job, Outcome


class Display:
    def __init__(self, jobs: int) -> None:
        self.console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self.live = self.console.is_terminal or self.console.is_jupyter
        columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn())
        self.bars = Progress(
            *columns,
            TimeRemainingColumn(),
            console=self.console,
            transient=True,
            refresh_per_second=2,
            speed_estimate_period=600,
        )
        self.jobs, self.ended = jobs, 0
        self.overall = self.bars.add_task("", total=jobs)
        self.running: dict[str, TaskID] = {}
        self.shares: dict[str, float] = {}

    def __enter__(self) -> Self:
        self._update()
        if self.live and self.jobs:
            self.bars.start()
        return self

    def __exit__(self, *_: Any) -> None:
        if self.live and self.jobs:
            self.bars.stop()

    def step(self, job: Job, step: int | None) -> None:
        """None for a job that has been handed to a worker, and has not reported a step yet."""
        if step is None:
            self.running[job.name] = self.bars.add_task(job.name, total=None)
            if not self.live:
                self.console.print(f"Started {job.name}", soft_wrap=True)
            return
        self.bars.update(self.running[job.name], total=job.config["steps"], completed=step)
        self.shares[job.name] = step / job.config["steps"]
        self._update()

    def end(self, outcome: Outcome) -> None:
        self.ended += 1
        self.shares.pop(outcome.name, None)
        if outcome.name in self.running:
            self.bars.remove_task(self.running.pop(outcome.name))
        self._update()
        if not self.live or outcome.state == "failed":
            self.console.print(f"[{self.ended}/{self.jobs}] {outcome.state}: {outcome.name}", soft_wrap=True)

    def _update(self) -> None:
        done = self.ended + sum(self.shares.values())
        self.bars.update(self.overall, completed=done, description=f"{self.ended} of {self.jobs} jobs")
