"""The base class of every method."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from uda_lightning.data.splits import Domains
from uda_lightning.data.views import Batch
from uda_lightning.engine.inference import infer
from uda_lightning.engine.loop import StagedModule
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.nets.normalization import source_statistics, with_source_statistics


class Pass(NamedTuple):
    features: Tensor
    logits: Tensor


class Method(StagedModule):
    """A method is its maths and its schedule: write `adapt`, or `stages` if there are several.

    Every network is an attribute, made in `__init__`, and changes only through `self.update(loss, *names)`.
    """

    tasks: ClassVar[tuple[str, ...]] = ("classification",)
    needs_images: ClassVar[bool] = False  # cannot run on frozen features
    shots: int | str | None = None  # target labels per class, or "all", for the supervised baselines

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.task = setup.task
        self.encoder = with_source_statistics(setup.backbone.encoder())
        self.head = self.new_head()

    def new_head(self, outputs: int | None = None) -> nn.Module:
        return with_source_statistics(self.given.backbone.head(self.encoder.width, outputs or self.task.classes))

    # The schedule

    def stages(self) -> list[Stage]:
        return [Stage("adapt", self.adapt)]

    def adapt(self, batch: Batch) -> Losses:
        raise NotImplementedError(f"{type(self).__name__} must define `adapt` or `stages`.")

    def source_stage(self, share: float) -> Stage:
        return Stage("source", self.fit_source, share, pretraining=True)

    def fit_source(self, batch: Batch) -> Losses:
        task = self.task.loss(self.head(self.encoder(batch.source)), batch.labels)
        self.update(task, "encoder", "head")
        return {"task": task}

    # Passing the two domains through BatchNorm as `method.batch_norm` says

    def on_source(self, network: nn.Module) -> AbstractContextManager[None]:
        """Put a source-only pass through `network` in this block, when the step also makes target passes."""
        return source_statistics(network) if self.given.batch_norm == "separate" else nullcontext()

    def both(self, network: nn.Module, source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        if self.given.batch_norm == "joint":
            outputs = network(torch.cat([source, target]))
            return outputs[: len(source)], outputs[len(source) :]
        with self.on_source(network):
            source = network(source)
        return source, network(target)

    def passes(self, batch: Batch) -> tuple[Pass, Pass]:
        """Features and logits of the source and of the target."""
        features = self.both(self.encoder, batch.source, batch.target)
        logits = self.both(self.head, *features)
        return Pass(features[0], logits[0]), Pass(features[1], logits[1])

    # The model that the user receives

    def embed(self, images: Tensor) -> Tensor:
        return self.encoder(images)

    def classify(self, features: Tensor) -> Tensor:
        return self.head(features)

    def forward(self, images: Tensor) -> Tensor:
        return self.classify(self.embed(images))

    # For the hooks of a stage

    @property
    def _domains(self) -> Domains:
        return self.trainer.datamodule.domains  # type: ignore[attr-defined]

    def survey_target(self, model: Callable[[Tensor], tuple[Tensor, Tensor]] | None = None) -> Pass:
        """Features and logits of the whole target in eval mode, in the order of `batch.target_index`."""
        outputs = infer(self, self._domains.target, model=model)
        return Pass(outputs.features.to(self.device), outputs.logits.to(self.device))

    def survey_source(self, limit: int = 20_000) -> tuple[Pass, Tensor]:
        """The same for at most `limit` source images, and their labels."""
        outputs = infer(self, self._domains.source.sample(limit), source=True)
        return Pass(outputs.features.to(self.device), outputs.logits.to(self.device)), outputs.labels.to(self.device)

    # What a run shows besides its scores

    def pictures(self, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        """Named batches of images, made from a few network inputs at each validation and saved as grids."""
        return {}

    def summary(self) -> dict[str, Any]:
        """Plain values for `results.json`. Strings under the key `warnings` join the run's warnings."""
        return {}
