"""The measurable properties of the data and the hardware that `auto` goes by."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from uda_lightning.run.config import Config

if TYPE_CHECKING:
    from uda_lightning.data.looks import Looks

# Up to this side, in pixels, images hold too little detail for a network that was pretrained on photos.
SMALL_SIDE = 64
# A domain counts as characters, or as coloured, when more than this share of a sample is.
MOSTLY = 0.6


@dataclass(frozen=True)
class Traits:
    on_gpu: bool
    photos: bool  # or drawings: anything large that is not a character
    source_colour: bool = True
    target_colour: bool = True
    glyphs: bool = False  # the source is single marks on a flat ground
    source_images: int = 0
    target_images: int = 0
    classes: int = 0


def measure(config: Config, datasets: Mapping[str, Any]) -> Traits:
    import torch

    from uda_lightning.data.looks import sample_looks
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
        return _traits(on_gpu, not small and source.glyphs <= MOSTLY, source, target, found.classes)
    if data["task"] != "classification" or data["size"] > SMALL_SIDE:
        return Traits(on_gpu, photos=True)
    # Small built-in sets state their size and channels, and are quick to read.
    shape = Shape(data["size"], data["size"], data["channels"])
    domains = call(target_of(config, "data"), "data", shape, **arguments_of(config, "data"))
    source, target = (sample_looks([split]) for split in (domains.source, domains.target))
    return _traits(on_gpu, False, source, target, len(domains.classes))


def _traits(on_gpu: bool, photos: bool, source: "Looks", target: "Looks", classes: int) -> Traits:
    source_colour, target_colour = (side.colour > 1 - MOSTLY for side in (source, target))
    glyphs = source.glyphs > MOSTLY
    return Traits(on_gpu, photos, source_colour, target_colour, glyphs, source.count, target.count, classes)
