"""The LightningModule under every method: one Lightning step is one batch of the current stage."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor

from uda_lightning.data.views import Batch
from uda_lightning.engine.capture import CapturedStep, Step
from uda_lightning.engine.distributed import ranks, synchronize_buffers
from uda_lightning.engine.precision import autocast
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage, evenly, spans
from uda_lightning.engine.updater import Updater
from uda_lightning.memory import keep_freed_memory

# Compiling takes 20 to 45 s and saves 1 to 5 ms of each captured step.
STEPS_THAT_REPAY_COMPILING = 15_000


class StagedModule(LightningModule):
    """Runs `stages()`. Schedules, sample order and random draws all follow from `steps_done` and the seed."""

    progress: Tensor  # share of the current stage that is done, on the device

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.given, self.views = setup, setup.views
        self.register_buffer("progress", torch.zeros(()), persistent=False)
        self.steps_done = 0
        self.losses: Losses = {}
        self.captured_stages: list[str] = []
        self.compiled = False
        self._span = range(0)
        self._saved_updater: Mapping[str, Any] | None = None

    def stages(self) -> list[Stage]:
        raise NotImplementedError

    def update(self, loss: Tensor, *networks: str) -> None:
        """Take one optimizer step on `loss` for the named networks. No gradient is computed for any other."""
        self.updater.update(loss, networks)

    @cached_property
    def schedule(self) -> list[tuple[Stage, range]]:
        stages = self.stages()
        return list(zip(stages, spans(stages, self.given.steps), strict=True))

    def stage_at(self, step: int) -> tuple[Stage, range]:
        return next((stage, span) for stage, span in self.schedule if step in span)

    def autocast(self) -> torch.autocast:
        return autocast(self.trainer.precision, self.device)

    def configure_optimizers(self) -> None:
        """Each stage makes its own."""

    def setup(self, stage: str) -> None:
        self.to(memory_format=torch.channels_last)
        if self.trainer.strategy.root_device.type == "cpu":
            keep_freed_memory()
        self._span = range(0)
        self._count_steps()

    def training_step(self, batch: Mapping[str, Tensor]) -> None:
        step = self.steps_done
        if step not in self._span:
            self._enter(*self.stage_at(step))
        stage, span = self._stage, self._span
        done = (step - span.start) / len(span)
        self.progress.fill_(done)
        self.updater.schedule(done)
        if stage.refresh and step in self._refreshes:
            self._run_hook(stage.refresh)
        self.reseed(self.global_rank + 1)
        self.losses = self._step(batch)
        self.steps_done += 1
        self._count_steps()
        if self.steps_done == span.stop:
            self._run_hook(stage.end)

    def on_train_end(self) -> None:
        # A graph must not outlive `fit`: Lightning then frees cuBLAS workspaces that it points to.
        self.__dict__.pop("_step", None)

    def reseed(self, stream: int = 0) -> None:
        """Restart the random draws from the seed and the step. Stream 0 is the same on every rank."""
        seed = hash((self.given.seed, self.steps_done, stream)) % 2**63
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.default_generators[self.device.index].manual_seed(seed)

    def snapshot(self) -> dict[str, Any]:
        """All that continuing needs, as tensors and plain values."""
        return {"global_step": self.steps_done, "state_dict": self.state_dict(), "updater": self.updater.state_dict()}

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        self.load_state_dict(snapshot["state_dict"])
        self.steps_done, self._saved_updater = snapshot["global_step"], snapshot["updater"]

    def _count_steps(self) -> None:
        # Lightning counts optimizer steps, and sees none of ours. This makes `global_step` count batches.
        self.trainer.fit_loop.epoch_loop.manual_optimization.optim_step_progress.total.completed = self.steps_done

    def _enter(self, stage: Stage, span: range) -> None:
        self._stage, self._span, self._refreshes = stage, span, evenly(span, stage.refreshes)
        self.train()
        for name in stage.frozen:
            self.get_submodule(name).eval()
        settings = replace(self.given.optimizer, **stage.optimizer)
        networks = dict(self.named_children())
        self.updater = Updater(networks, settings, stage.rates, self.device, self.trainer.precision == "16-mixed")
        if self.steps_done == span.start:
            self._run_hook(stage.begin)
        elif self._saved_updater:
            self.updater.load_state_dict(self._saved_updater)
        self._saved_updater = None

        on_gpu = self.device.type == "cuda"
        long_enough = on_gpu and len(span) >= STEPS_THAT_REPAY_COMPILING
        if not self.compiled and (long_enough if self.given.compile == "auto" else self.given.compile):
            self.compiled = True
            for network in networks.values():
                network.compile(dynamic=False)
        self._step: Step = self._eager_step
        if on_gpu and self.given.capture and stage.capturable and ranks() == 1:
            self._step = CapturedStep(self._eager_step)
            self.captured_stages.append(stage.name)

    def _eager_step(self, stored: Mapping[str, Tensor]) -> Losses:
        with self.autocast():
            return {name: loss.detach() for name, loss in self._stage.step(Batch(stored, self.views)).items()}

    def _run_hook(self, hook: Callable[[], None] | None) -> None:
        synchronize_buffers(self)
        if hook:
            self.reseed()
            with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
                hook()
