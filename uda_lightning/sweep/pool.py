"""Run jobs in parallel on this machine. A job that fails, or takes its process with it, leaves the others running."""

import pickle
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from queue import SimpleQueue

from uda_lightning.run.launch import ask_to_stop, how_it_ended, start_child
from uda_lightning.sweep.jobs import Job, Outcome

Events = SimpleQueue[tuple["Worker", int | Outcome | None]]


class Worker:
    """Puts what its process says on `events`, and None when the process has ended."""

    def __init__(self, env: Mapping[str, str], events: Events) -> None:
        self.env = env
        self.process = start_child("uda_lightning.sweep.worker", env=env, stdout=subprocess.PIPE)
        threading.Thread(target=self._listen, args=(events,), daemon=True).start()

    def send(self, job: Job | None) -> None:
        """None tells the worker to leave."""
        assert self.process.stdin
        with suppress(BrokenPipeError):
            pickle.dump(job, self.process.stdin)
            self.process.stdin.flush()

    def _listen(self, events: Events) -> None:
        assert self.process.stdout
        with self.process.stdout as answers, suppress(EOFError, pickle.UnpicklingError):
            while True:
                events.put((self, pickle.load(answers)))
        self.process.wait()
        events.put((self, None))


def run_here(
    jobs: Iterator[Job],
    slots: Sequence[Mapping[str, str]],
    on_step: Callable[[Job, int | None], None],
    on_outcome: Callable[[Outcome], None],
) -> None:
    """A job is drawn only when a slot is free for it, so a search can choose it from the outcomes so far."""
    events: Events = SimpleQueue()
    workers: list[Worker] = []
    running: dict[Worker, Job] = {}

    def fill(env: Mapping[str, str], worker: Worker | None = None) -> None:
        job = next(jobs, None)
        if job and not worker:
            workers.append(worker := Worker(env, events))
        if worker:
            worker.send(job)
            if job:
                running[worker] = job
                on_step(job, None)

    try:
        for env in slots:
            fill(env)
        while running:
            worker, message = events.get()
            if worker not in running:
                continue
            job = running[worker]
            if isinstance(message, int):
                on_step(job, message)
                continue
            del running[worker]
            died = f"Its process {how_it_ended(worker.process.returncode or 0)} (see {job.log})."
            outcome = message or Outcome(job.name, "failed", died, job.run, unexpected=True)
            on_outcome(outcome)
            if outcome.unexpected:
                worker.send(None)
                fill(worker.env)
            else:
                fill(worker.env, worker)
    finally:
        _wind_up(workers)


def _wind_up(workers: Sequence[Worker]) -> None:
    """Running jobs save and stop. A second Ctrl-C ends them at once, with their last checkpoints intact."""
    try:
        for worker in workers:
            ask_to_stop(worker.process)
        for worker in workers:
            worker.process.wait()
    finally:
        for worker in workers:
            worker.process.kill()
