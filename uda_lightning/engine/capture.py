"""Run a whole step as one CUDA graph. Small networks otherwise spend their time launching kernels."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor

Step = Callable[[Mapping[str, Tensor]], dict[str, Tensor]]
# Optimizer state, cuDNN plans and compiled code appear during these. They are real steps, so nothing is undone.
EAGER_STEPS = 2


class CapturedStep:
    """Calls `step` eagerly at first, then records it once and replays it on each new batch."""

    def __init__(self, step: Step) -> None:
        self.step, self.calls = step, 0
        # Capture needs a stream other than the default one. A run that shares its GPU already has its own.
        current = torch.cuda.current_stream()
        self.stream = torch.cuda.Stream() if current == torch.cuda.default_stream() else current
        self.graph = torch.cuda.CUDAGraph()
        self.inputs: dict[str, Tensor] = {}
        self.outputs: dict[str, Tensor] = {}

    def __call__(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        self.calls += 1
        if self.calls <= EAGER_STEPS:
            return self._warm_up(batch)
        if not self.inputs:
            self.inputs = {key: value.clone() for key, value in batch.items()}
            # "thread_local" lets the prefetching thread pin memory meanwhile.
            with torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local"):
                self.outputs = self.step(self.inputs)
        for key, value in batch.items():
            self.inputs[key].copy_(value)
        self.graph.replay()
        return self.outputs

    def _warm_up(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            outputs = self.step(batch)
        torch.cuda.current_stream().wait_stream(self.stream)
        return outputs
