"""A user's own methods, which go wrong on request."""

import os
import signal
import time
from pathlib import Path

from uda_lightning.methods.source_only import SourceOnly


class Mishap(SourceOnly):
    def __init__(self, setup, kind):
        super().__init__(setup)
        self.kind = kind

    def fit_source(self, batch):
        if self.kind == "error":
            raise ZeroDivisionError("on request")
        if self.kind == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.steps_done == 4 and (gate := os.environ.get("GATE")):
            self._wait_for_a_signal(Path(gate))
        return super().fit_source(batch)

    def _wait_for_a_signal(self, gate):
        """Tell the test this process's id, and hold the step until the run has been asked to stop."""
        stoppers = [callback for callback in self.trainer.callbacks if hasattr(callback, "signal")]
        (gate / f"{self.global_rank}-{os.getpid()}").touch()
        deadline = time.monotonic() + 120
        while not stoppers[0].signal and time.monotonic() < deadline:
            time.sleep(0.02)


class PixelsOnly(SourceOnly):
    tasks = ("segmentation",)
