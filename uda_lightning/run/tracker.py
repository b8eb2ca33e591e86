"""What W&B and TensorBoard have in common."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import Logger

from uda_lightning.run.config import Config
from uda_lightning.run.folder import Run

# A method's pictures are images/NAME_STEP.png. The report's have no step.
PICTURE = re.compile(r"(?P<name>.+)_(?P<step>\d{7,})")


class Tracker(Logger):
    """Sends a run's metrics as they come, and its pictures as they appear in its folder."""

    def __init__(self, run: Run, config: Config) -> None:
        self.run, self.config = run, config
        self.sent = {file for file in self._pictures() if PICTURE.fullmatch(file.stem)}

    @property
    def name(self) -> str:
        return self.config["logger"]["name"]

    @property
    def version(self) -> str:
        return ""

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """The whole configuration is sent at the start."""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.send_new_pictures()
        self.send_metrics(metrics, step or 0)

    def send_new_pictures(self) -> None:
        for file in self._pictures():
            if file not in self.sent:
                self.sent.add(file)
                if match := PICTURE.fullmatch(file.stem):
                    self.send_picture(f"pictures/{match['name']}", file, int(match["step"]))
                else:
                    self.send_picture(f"report/{file.stem}", file, self.config["steps"])

    def _pictures(self) -> list[Path]:
        return sorted(self.run.folder.glob("images/[!.]*.png"))

    def send_metrics(self, metrics: Mapping[str, float], step: int) -> None:
        raise NotImplementedError

    def send_picture(self, key: str, file: Path, step: int) -> None:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError
