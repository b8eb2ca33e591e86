"""How far apart the domains lie in a finished run's features."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from uda_lightning.data.splits import Split
from uda_lightning.data.streams import in_batches, prefetched
from uda_lightning.engine.inference import inference_batch_size
from uda_lightning.engine.precision import autocast, choose_precision
from uda_lightning.errors import UdaError
from uda_lightning.evaluation.domain_distance import SAMPLE, between_sources, to_mixtures
from uda_lightning.run.build import read_domains
from uda_lightning.run.folder import Run
from uda_lightning.run.model import Model, load_model

# Five sources make 1,001 mixtures, and each needs its own SVM.
MOST_SOURCES = 5


def domain_distances(folder: str | Path, trust: bool = False) -> dict[str, Any]:
    """Proxy A-distances between each pair of sources, and from the target to each mixture of them."""
    run = Run.open(folder)
    model, config = load_model(run, trust), run.config
    reader = config["data"]["_target_"]
    if not (trust or (reader.startswith("uda_lightning.data.readers.") and reader.count(".") == 4)):
        raise UdaError(f"{run.folder} reads its data with {reader!r}, which could run any code. Pass trust=true.")
    if model.task != "classification":
        raise UdaError(f"{run.folder} is a {model.task} run. Distances need one feature vector for each image.")
    domains = read_domains(config, model.method.given.backbone, {})
    if len(domains.source_names) > MOST_SOURCES:
        raise UdaError(f"{run.folder} has {len(domains.source_names)} source domains. The limit is {MOST_SOURCES}.")
    if domains.source.stores[0].shape[-1] == 4:
        raise UdaError(f"The source of {run.folder} is one drawing per class, which is too few to measure.")

    sources = {
        name: _features(model, domains.source.subset(domains.source.origin == number))
        for number, name in enumerate(domains.source_names)
    }
    mixtures = to_mixtures(sources, _features(model, domains.target))
    return {
        "run": str(run.folder),
        "method": config["method"]["name"],
        "target": str(config["data"].get("target")),
        "pairs": between_sources(sources),
        "closest_mixture": min(mixtures, key=lambda mixture: mixture["distance"]),
        "mixtures": mixtures,
    }


def _features(model: Model, split: Split) -> np.ndarray:
    device, split = torch.device("cuda" if torch.cuda.is_available() else "cpu"), split.sample(SAMPLE)
    model.to(device).to(memory_format=torch.channels_last)
    indices = in_batches(len(split), inference_batch_size((model.shape.height, model.shape.width), device))
    with autocast(choose_precision("auto", device), device):
        parts = [model.method.embed(model.prepare(pixels)).float() for pixels in prefetched(split, indices, device)]
    return torch.cat(parts).cpu().numpy()
