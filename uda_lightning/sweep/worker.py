"""A process that runs one job after another, so that torch is imported and the GPU is set up only once.

Jobs arrive pickled on its input. On its output it answers with step numbers, and then an `Outcome`.
"""

import gc
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from uda_lightning.errors import Interrupted, InvalidCombination, UdaError
from uda_lightning.memory import collect_rarely
from uda_lightning.sweep.jobs import Job, Outcome

STEP_REPORTS = 100


def run_job(job: Job, report_step: Callable[[int], None]) -> Outcome:
    """Train the job, or continue it if its folder holds a start."""
    import torch
    from lightning.pytorch.callbacks import LambdaCallback

    from uda_lightning.run.training import execute

    started, run, config = time.perf_counter(), job.run, job.config
    if run.finished:
        return Outcome(job.name, "finished before", run=run)
    if (run.folder / "config.yaml").exists():
        saved = run.config
        config |= {"resume": str(run.folder), "fingerprints": saved["fingerprints"]}
        config["trainer"]["precision"] = saved["trainer"]["precision"]

    def after_step(trainer: Any, *_: Any) -> None:
        if trainer.global_step % max(1, config["steps"] // STEP_REPORTS) == 0:
            report_step(trainer.global_step)

    # Callbacks cannot follow a job into the processes of its ranks.
    callbacks = [LambdaCallback(on_train_batch_end=after_step)] if config["trainer"]["devices"] == 1 else []
    try:
        execute(run, config, {}, callbacks, started)
    except InvalidCombination as error:
        return Outcome(job.name, "skipped", str(error))
    finally:
        # What a job leaves behind must not change the next one.
        if torch.are_deterministic_algorithms_enabled():
            torch.use_deterministic_algorithms(False)
        torch.compiler.reset()
        gc.collect()
        torch.cuda.empty_cache()
    return Outcome(job.name, "finished", run=run)


def attempt(job: Job, report_step: Callable[[int], None]) -> Outcome:
    try:
        signal.signal(signal.SIGTERM, _interrupt)
        return run_job(job, report_step)
    except (Interrupted, KeyboardInterrupt):
        return Outcome(job.name, "interrupted", "Run the same command again to continue it.", job.run)
    except UdaError as error:
        from_ranks = f" (see {job.log})" if job.config["trainer"]["devices"] != 1 else ""
        return Outcome(job.name, "failed", f"{error}{from_ranks}", job.run)
    except Exception as error:
        traceback.print_exc()
        summary = f"{type(error).__name__}: {error}".splitlines()[0]
        return Outcome(job.name, "failed", f"{summary} (see {job.log})", job.run, unexpected=True)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _interrupt(number: int, _: Any) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # a second one must not cut the tidying short
    raise Interrupted("Stopped by SIGTERM.", number)


def main() -> None:
    collect_rarely()
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    jobs: SimpleQueue[Job | None] = SimpleQueue()

    def listen() -> None:
        with suppress(EOFError):
            while job := pickle.load(requests):
                jobs.put(job)
            return jobs.put(None)
        # The input closed without a goodbye: the sweep was stopped or killed.
        jobs.put(None)
        os.kill(os.getpid(), signal.SIGTERM)

    def answer(message: int | Outcome) -> None:
        with suppress(BrokenPipeError):
            answers.write(pickle.dumps(message))

    threading.Thread(target=listen, daemon=True).start()
    while job := jobs.get():
        job.log.parent.mkdir(parents=True, exist_ok=True)
        with job.log.open("ab") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        outcome = attempt(job, answer)
        sys.stdout.flush()
        answer(outcome)


if __name__ == "__main__":
    main()
