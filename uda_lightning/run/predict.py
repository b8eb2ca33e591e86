"""`predict`: the Python form of `uda-predict`."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor

from uda_lightning.data.decoding_workers import map_batches
from uda_lightning.data.images import ImageBatch, name_skipped
from uda_lightning.data.listing import Listing, list_images
from uda_lightning.engine.inference import inference_batch_size
from uda_lightning.engine.precision import autocast, choose_precision
from uda_lightning.errors import UdaError, unknown
from uda_lightning.run.destinations import new_file, new_folder
from uda_lightning.run.folder import Run
from uda_lightning.run.labels import Predictions
from uda_lightning.run.masks import write_masks
from uda_lightning.run.model import Model, load_model

# Few enough files for every process to have some.
LARGEST_BATCH = 256


class Labelled(NamedTuple):
    kept: np.ndarray  # positions among all the paths
    indices: np.ndarray
    confidences: np.ndarray
    skipped: dict[str, str]


def predict(
    run: Run | str | Path,
    images: str | Path,
    out: str | Path | None = None,
    *,
    copy_to: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
    scale: float | str | None = None,
    trust: bool = False,
) -> Predictions:
    """Label the images of a folder, a list file or a single file, with a run's model. No file is ever replaced.

    >>> predict("runs/mine", "new/", "labels.csv").labels

    `copy_to` gets a copy of each image in a folder named after its class. A segmentation run writes masks into the
    folder `out` instead, and returns only its classes and warnings.
    """
    listing, model = list_images(Path(images).expanduser()), load_model(run, trust)
    if model.task == "segmentation":
        if out is None or copy_to is not None:
            raise UdaError("This run makes masks. Give out= a new folder for them, and no copy_to=.")
        network, frame = _on_device(model, _device(device), precision), (model.shape.height, model.shape.width)
        warnings = write_masks(network, frame, model.method.given.facts, listing, new_folder(out, "out"), scale)
        return Predictions(model.classes, [], np.zeros(0, int), np.zeros(0), listing.warnings + warnings)
    if scale is not None:
        raise UdaError("scale= is for runs that make masks, and this one labels whole images. Drop it.")
    table = None if out is None else new_file(out, "out")
    folders = None if copy_to is None else new_folder(copy_to, "copy_to")
    predictions = label(model, listing, _device(device), precision)
    if table:
        predictions.write_csv(new_file(table, "out"))  # again: another command may have taken the name meanwhile
    if folders:
        predictions.copy_into_class_folders(listing.root, folders)
    return predictions


def label(model: Model, listing: Listing, device: torch.device, precision: str = "auto") -> Predictions:
    """Memory holds a few batches of pixels, and a name, a class and a confidence for each file."""
    network = _on_device(model, device, precision)
    size = min(inference_batch_size((model.shape.height, model.shape.width), device), LARGEST_BATCH)

    def classify(batch: ImageBatch) -> Labelled:
        logits = network(torch.from_numpy(batch.images)) if len(batch.kept) else torch.zeros(0, 1)
        confidences, indices = (column.cpu().numpy() for column in logits.softmax(1).max(1))
        return Labelled(batch.kept, indices, confidences, batch.skipped)

    if device.type == "cpu":  # cores are busiest when each one both decodes and labels batches of its own
        batches = map_batches(classify, listing.paths, model.shape, size)
    else:
        batches = map(classify, map_batches(lambda batch: batch, listing.paths, model.shape, size))
    indices, confidences = np.full(len(listing), -1), np.zeros(len(listing), np.float32)
    skipped: dict[str, str] = {}
    count, console = -(-len(listing) // size), Console(stderr=True)
    for batch in track(batches, "Labelling", count, console=console, transient=True, disable=not console.is_terminal):
        skipped |= batch.skipped
        indices[batch.kept], confidences[batch.kept] = batch.indices, batch.confidences
    kept = np.flatnonzero(indices >= 0)
    if not len(kept):
        raise UdaError(f"None of the images can be read: {name_skipped(skipped, 3)}.")
    if not np.isfinite(confidences).all():
        raise UdaError("The model's outputs are not finite. Try precision=32-true; if that fails too, train it again.")
    unreadable = [f"Skipped {len(skipped)} unreadable of {len(listing)} images: {name_skipped(skipped)}."]
    warnings = listing.warnings + (unreadable if skipped else [])
    return Predictions(model.classes, [listing.names[row] for row in kept], indices[kept], confidences[kept], warnings)


def _device(name: str) -> torch.device:
    available = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    found = {"auto": available[:2][-1], "cuda": "cuda:0", "gpu": "cuda:0"}.get(name, name)
    if found not in available:
        raise UdaError(f"This machine has no device '{name}'. It has: {', '.join(available)}.")
    return torch.device(found)


def _on_device(model: Model, device: torch.device, precision: str) -> Callable[[Tensor], Tensor]:
    try:
        precision = choose_precision(precision, device)
    except UdaError:
        raise unknown("precision", precision, ("auto", "32-true", "bf16-mixed", "16-mixed")) from None
    model.to(device).to(memory_format=torch.channels_last)

    def network(pixels: Tensor) -> Tensor:
        with torch.inference_mode(), autocast(precision, device):
            return model(pixels.to(device))

    return network
