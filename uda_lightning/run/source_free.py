"""Data for a method that starts from a finished run, and needs no source images."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from uda_lightning.data.class_names import ClassIndex
from uda_lightning.data.readers.builtin import BUILTIN
from uda_lightning.data.splits import Domains, Shape
from uda_lightning.data.targets import Target
from uda_lightning.engine import checkpoints
from uda_lightning.errors import UdaError
from uda_lightning.run.config import Config
from uda_lightning.run.folder import Run


def without_source(config: Config, shape: Shape, arguments: Mapping[str, Any], read: Callable[[], Domains]) -> Domains:
    """The target alone, with the classes of the run `method.start`. `read` is the data's own reader."""
    start = Run.open(config["method"]["start"])
    classes = checkpoints.load(start.model, "method.start must be a finished run.")["facts"]["classes"]
    warnings: list[str] = []
    if "paths" in config["data"]:
        found = classes
        target, test, warnings = Target(arguments["target"], arguments["target_labels"]).read(
            shape, ClassIndex(classes)
        )
    elif arguments.get("target") in BUILTIN and arguments.get("protocol", "full") == "full":
        dataset = BUILTIN[arguments["target"]](shape)
        found, target, test = dataset.classes, dataset.train, dataset.test
    else:
        domains = read()
        found, target, test = domains.classes, domains.target, domains.target_test
    if found != classes:
        raise UdaError(f"{start.folder} has other classes than data={config['data']['name']}. Start from another run.")
    nothing = target.subset(np.arange(0))
    return Domains(classes, nothing, nothing, target, test, warnings=warnings)
