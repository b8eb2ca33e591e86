"""Experiment trackers. `metrics.csv` is written whichever is chosen."""

from collections.abc import Iterator
from contextlib import contextmanager

from lightning.pytorch.loggers import Logger, TensorBoardLogger

from uda_lightning.run.config import Config
from uda_lightning.run.folder import Run


@contextmanager
def tracking(run: Run, config: Config) -> Iterator[list[Logger]]:
    """Open the chosen tracker on rank 0. The block ends after the run's files are written."""
    if config["logger"]["name"] == "tensorboard":
        yield [TensorBoardLogger(run.folder, "tensorboard", version="", default_hp_metric=False)]
    else:
        yield []
