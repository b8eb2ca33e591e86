"""A run's model as a file, and as a network from pixels to logits. The file may be a stranger's."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from uda_lightning.data.splits import Shape
from uda_lightning.engine import checkpoints
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Facts
from uda_lightning.errors import UdaError
from uda_lightning.nets.backbone import Backbone
from uda_lightning.run.build import build_backbone, build_method, target_of
from uda_lightning.run.config import Config
from uda_lightning.run.folder import Run
from uda_lightning.run.frozen import EXTRACTOR_FILE, load_extractor

# A class in one of our modules. A longer path could reach whatever those modules import.
OUR_CLASSES = {"method": r"uda_lightning\.methods\.\w+\.\w+", "backbone": r"uda_lightning\.nets\.\w+\.\w+"}
# A name in timm's registry, which has no room for `hf-hub:` or `local-dir:`.
ARCHITECTURE = r"[\w.-]+"
LARGEST_INPUT = 4096 * 4096
REMEDY = "Copy the run's folder again, or delete its results.json and rebuild it with uda-train resume=FOLDER."


class Model(nn.Module):
    """uint8 pixels (N, height, width, channels) of `shape` to logits with one entry per class on dimension 1."""

    def __init__(self, method: Method, extractor: nn.Module | None = None) -> None:
        super().__init__()
        backbone = method.given.backbone
        self.prepare, self.method = extractor or method.views.preprocess, method
        self.classes, self.task = method.given.facts.classes, method.task.name
        self.shape = Shape(*backbone.stored_size, backbone.channels)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.method(self.prepare(pixels)).float()


def save_model(method: Method, config: Config, path: Path) -> None:
    """All that prediction needs to rebuild the method."""
    checkpoints.save({"config": config, "facts": asdict(method.given.facts), "state_dict": method.state_dict()}, path)


def has_extractor(backbone: Backbone, config: Config) -> bool:
    return backbone.frozen and config["data"]["task"] == "classification"


def load_model(run: Run | str | Path, trust: bool = False) -> Model:
    """A run's delivered model, or a file such as its `checkpoints/unadapted.pt`, in eval mode on the CPU.

    Without `trust`, only this package's classes are built, and nothing outside the run's folder is read or fetched.
    """
    given = run.folder if isinstance(run, Run) else Path(run).expanduser()
    folder = Run.open(given).folder
    path = given if given.suffix == ".pt" and given.is_file() else Run(folder).model
    if not path.exists() and not Run(folder).finished:
        raise UdaError(f"{folder} has not finished training. Finish it with: uda-train resume={folder}")
    saved = checkpoints.load(path, REMEDY)
    try:
        with torch.random.fork_rng([]):
            return _rebuild(saved, folder, trust).eval().requires_grad_(False)
    except (ArithmeticError, AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        reason = " ".join(str(error).split())[:200]
        raise UdaError(f"{path} does not fit the network that it describes ({reason}). {REMEDY}") from error


def _rebuild(saved: dict[str, Any], folder: Path, trust: bool) -> Model:
    config, facts = saved["config"], Facts(**saved["facts"])
    if not all(isinstance(name, str) for name in facts.classes):
        raise TypeError("its class names are not text")
    if not trust:
        _require_ours(config, folder)
    bare = {"fetch_weights": False} if hasattr(target_of(config, "backbone", Backbone), "fetch_weights") else {}
    backbone = build_backbone(config, **bare)
    if backbone.stored_size[0] * backbone.stored_size[1] > LARGEST_INPUT:
        raise ValueError("its input is over the limit of 4096 x 4096 pixels")
    method = build_method(config, backbone, facts)
    method.load_state_dict(saved["state_dict"])
    if not has_extractor(backbone, config):
        return Model(method)
    if not (trust or (folder / EXTRACTOR_FILE).exists()):
        raise UdaError(
            f"{folder} lacks {EXTRACTOR_FILE}, its frozen backbone. Copy the whole folder, "
            "or pass trust=true to fetch the weights that the run names."
        )
    return Model(method, load_extractor(backbone, folder))


def _require_ours(config: Config, folder: Path) -> None:
    names = [(config[group]["_target_"], pattern) for group, pattern in OUR_CLASSES.items()]
    for name, pattern in (*names, (config["backbone"].get("model", "none"), ARCHITECTURE)):
        if not re.fullmatch(pattern, name):
            raise UdaError(
                f"{folder} names {name!r}, which is not part of uda-lightning, and loading it could run any code. "
                "If you made this run, or trust whoever did, pass trust=true."
            )
