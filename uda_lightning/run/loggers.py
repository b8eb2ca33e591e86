"""Experiment trackers. `metrics.csv` is written whichever is chosen."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from lightning.pytorch.loggers import Logger
from PIL import Image

from uda_lightning.errors import unknown
from uda_lightning.run.config import Config
from uda_lightning.run.folder import Run
from uda_lightning.run.tracker import Tracker


class TensorBoard(Tracker):
    def __init__(self, run: Run, config: Config) -> None:
        from torch.utils.tensorboard import SummaryWriter

        super().__init__(run, config)
        self.experiment = SummaryWriter(run.folder / "tensorboard")

    def send_metrics(self, metrics: Mapping[str, float], step: int) -> None:
        for key, value in metrics.items():
            self.experiment.add_scalar(key, value, step)

    def send_picture(self, key: str, file: Path, step: int) -> None:
        with Image.open(file) as image:
            self.experiment.add_image(key, np.asarray(image.convert("RGB")), step, dataformats="HWC")

    def close(self) -> None:
        self.experiment.close()


@contextmanager
def tracking(run: Run, config: Config) -> Iterator[list[Logger]]:
    """Open the chosen tracker on rank 0. The block ends after the run's files are written."""
    name = config["logger"]["name"]
    if name == "csv":
        yield []
        return
    if name == "wandb":
        from uda_lightning.run.wandb_tracker import WandB

        tracker: Tracker = WandB(run, config)
    elif name == "tensorboard":
        tracker = TensorBoard(run, config)
    else:
        raise unknown("logger.name", name, ("csv", "tensorboard", "wandb"))
    try:
        yield [tracker]
    finally:
        try:
            tracker.send_new_pictures()
        finally:
            tracker.close()
