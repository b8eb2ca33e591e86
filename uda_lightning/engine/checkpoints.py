"""Atomic checkpoints on a schedule and on request, as tensors and plain values only."""

import pickle
import signal
import threading
import time
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from lightning import Callback, Trainer

from uda_lightning.engine.distributed import ranks, synchronize_buffers
from uda_lightning.engine.monitor import Monitor
from uda_lightning.errors import Interrupted, UdaError
from uda_lightning.files import atomic

FORMAT = 1
SECONDS_BETWEEN_CHECKPOINTS = 600


def save(content: dict[str, Any], path: Path) -> None:
    # Through a Python file, a full disk is an OSError that says so.
    with atomic(path) as partial, partial.open("wb") as file:
        torch.save({"format": FORMAT, **content}, file)


def load(path: Path, remedy: str) -> dict[str, Any]:
    """Read a file made by `save`, without running any code from it."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, OSError, EOFError, IndexError, KeyError, ValueError, pickle.UnpicklingError) as error:
        raise UdaError(f"{path} is missing, damaged or not one of our files. {remedy}") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise UdaError(f"{path} is not in format {FORMAT}. If a newer uda-lightning wrote it, upgrade. {remedy}")
    return content


class Checkpoints(Callback):
    """Saves every tenth of the run and every ten minutes. On SIGTERM or Ctrl-C it saves, then raises `Interrupted`."""

    def __init__(self, path: Path, monitor: Monitor) -> None:
        self.path, self.monitor, self.method = path, monitor, monitor.method
        self.every = max(1, self.method.given.steps // 10)
        self.signal = 0

    def resume(self) -> None:
        checkpoint = load(self.path, "Delete it to train this run again from its first step.")
        self.method.restore(checkpoint)
        self.monitor.load_state_dict(checkpoint["monitor"])

    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        self.saved_at = time.monotonic()
        # Ranks agree on the CPU, so that a GPU never waits for it.
        self.group: Any = dist.new_group(backend="gloo") if ranks() > 1 else None
        if threading.current_thread() is threading.main_thread():
            # Lightning puts the previous handlers back when `fit` ends.
            signal.signal(signal.SIGTERM, self._request_stop)
            signal.signal(signal.SIGINT, self._request_stop)

    def _request_stop(self, number: int, _: Any) -> None:
        self.signal = number

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        step, steps = self.method.steps_done, self.method.given.steps
        # `should_stop` is how trainer.max_time ends a run.
        stop = self.signal or (signal.SIGALRM if trainer.should_stop else 0)
        overdue = time.monotonic() - self.saved_at > SECONDS_BETWEEN_CHECKPOINTS
        if self.group:
            flags = torch.tensor([stop, overdue])
            dist.all_reduce(flags, dist.ReduceOp.MAX, self.group)
            stop, overdue = flags.tolist()
        if stop or overdue or step % self.every == 0 or step == steps:
            self._save(trainer)
        if stop and step < steps:
            folder = self.path.parent.parent
            raise Interrupted(
                f"Stopped and saved at step {step} of {steps}. To continue: uda-train resume={folder}", stop
            )

    def _save(self, trainer: Trainer) -> None:
        self.monitor.stop_clock()
        synchronize_buffers(self.method)
        # A diverged state must not replace the last good one.
        self.monitor.finite_losses()
        if not torch.nn.utils.get_total_norm(self.method.parameters(), torch.inf).isfinite():
            raise self.monitor.diverged("its weights are not finite")
        if trainer.is_global_zero:
            save(self.method.snapshot() | {"monitor": self.monitor.state_dict()}, self.path)
        trainer.strategy.barrier()
        self.saved_at = time.monotonic()
        self.monitor.start_clock()
