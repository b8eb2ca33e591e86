"""Fill in `backbone=auto`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from uda_lightning.run.config import Config, compose


def compose_with_choices(overrides: Sequence[str], config_dirs: Sequence[Path], datasets: Mapping[str, Any]) -> Config:
    return compose(overrides, config_dirs)
