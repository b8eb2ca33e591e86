"""The measurable properties of the data and the hardware that `auto` goes by."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from uda_lightning.run.config import Config

# Up to this side, in pixels, images hold too little detail for a network that was pretrained on photos.
SMALL_SIDE = 64
# A domain counts as characters, or as coloured, when more than this share of a sample is.
MOSTLY = 0.6


@dataclass(frozen=True)
class Traits:
    on_gpu: bool
    photos: bool  # or drawings: anything large that is not a character
    colour: bool = True  # in both domains; otherwise colour says only which domain an image is from
    target_images: int = 0
    classes: int = 0


def measure(config: Config, datasets: Mapping[str, Any]) -> Traits:
    import torch

    from uda_lightning.data.readers.folders import survey
    from uda_lightning.data.splits import Shape
    from uda_lightning.run.build import arguments_of, call, target_of

    on_gpu = config["trainer"]["accelerator"] != "cpu" and torch.cuda.is_available()
    data = config["data"]
    if data["task"] == "classification" and "paths" in data:
        found = survey(**data | dict(datasets))
        source, target = found.source, found.target
        # A reference drawing has no natural size: the target says how much detail there is.
        small = (target.side if found.reference else min(source.side, target.side)) <= SMALL_SIDE
        colour = min(source.colour, target.colour) > 1 - MOSTLY
        return Traits(on_gpu, not small and source.glyphs <= MOSTLY, colour, target.count, found.classes)
    if data["task"] != "classification" or data["size"] > SMALL_SIDE:
        return Traits(on_gpu, photos=True)
    # Small built-in sets state their size and channels, and are quick to read.
    shape = Shape(data["size"], data["size"], data["channels"])
    domains = call(target_of(config, "data"), "data", shape, **arguments_of(config, "data"))
    return Traits(on_gpu, False, data["channels"] == 3, len(domains.target), len(domains.classes))
