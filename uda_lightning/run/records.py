"""The files that a run writes while it trains."""

from typing import Any

import numpy as np
import torch
from lightning import Callback, Trainer

from uda_lightning.data.splits import Split
from uda_lightning.engine.inference import evaluating
from uda_lightning.engine.method import Method
from uda_lightning.engine.monitor import Monitor
from uda_lightning.files import atomic
from uda_lightning.run.config import Config
from uda_lightning.run.folder import Run
from uda_lightning.run.model import save_model

PICTURES_PER_ROW = 16


class Records(Callback):
    """Writes `metrics.csv` and the method's pictures at each validation, and keeps the unadapted model."""

    def __init__(self, run: Run, config: Config, monitor: Monitor, source: Split, target: Split) -> None:
        self.run, self.config, self.monitor, self.method = run, config, monitor, monitor.method
        self.examples = [split.sample(PICTURES_PER_ROW) for split in (source, target)]

    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        if trainer.is_global_zero and self.method.steps_done == self.monitor.before_step > 0:
            save_model(self.method, self.config, self.run.checkpoint.with_name("unadapted.pt"))

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        self.on_train_start(trainer, None)
        if trainer.is_global_zero and self.method.steps_done in self.monitor.validation_steps:
            self.run.write_metrics(self.monitor.history)
            self._save_pictures()

    def on_exception(self, trainer: Trainer, *_: Any) -> None:
        if trainer.is_global_zero and self.monitor.history:
            self.run.write_metrics(self.monitor.history)

    def _save_pictures(self) -> None:
        method = self.method
        if type(method).pictures is Method.pictures:
            return
        from torchvision.utils import save_image

        pixels = [torch.from_numpy(split.take(np.arange(len(split)))).to(method.device) for split in self.examples]
        with evaluating(method), method.autocast():
            pictures = method.pictures(*map(method.views.plain, pixels))
        for name, images in pictures.items():
            with atomic(self.run.folder / "images" / f"{name}_{method.steps_done:07d}.png") as partial:
                save_image(images.float(), partial, nrow=PICTURES_PER_ROW, normalize=True, scale_each=True)
