"""Run a method's model over a split."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from uda_lightning.data.splits import IGNORED, UNLABELLED, Split
from uda_lightning.data.streams import in_batches, prefetched
from uda_lightning.engine.distributed import gather_objects, rank, ranks, synchronize_buffers
from uda_lightning.evaluation.outputs import Outputs
from uda_lightning.nets.normalization import source_statistics
from uda_lightning.tasks.segmentation import Segmentation

if TYPE_CHECKING:
    from uda_lightning.engine.method import Method

# A CPU is fastest while a batch's activations fit its cache; a GPU wants far more at once.
PIXELS_PER_BATCH = {"cpu": 2**18, "cuda": 2**22}
LARGEST_BATCH = 2048
SAMPLED_PIXELS = 4000  # of a whole split, as rows for label-free scores and plots


def inference_batch_size(size: tuple[int, int], device: torch.device) -> int:
    return min(max(4, PIXELS_PER_BATCH.get(device.type, 2**20) // (size[0] * size[1])), LARGEST_BATCH)


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Eval mode without gradients. Each layer gets its own mode back afterwards."""
    modes = {module: module.training for module in network.modules()}
    network.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module, training in modes.items():
            module.training = training


def infer(
    method: "Method", split: Split, source: bool = False, model: Callable[[Tensor], tuple[Tensor, Tensor]] | None = None
) -> Outputs:
    """Ranks share out whole batches, so any number of them gives the same outputs and counts each image once."""
    synchronize_buffers(method)
    backbone, task, device = method.given.backbone, method.task, method.device
    on_features = backbone.frozen and not isinstance(task, Segmentation)
    size = LARGEST_BATCH if on_features else inference_batch_size(backbone.input_size, device)
    indices = in_batches(len(split), size)[rank() :: ranks()]
    parts: dict[int, list[Tensor]] = {}
    confusion = torch.zeros(task.classes, task.classes, dtype=torch.long, device=device)
    with (
        evaluating(method),
        source_statistics(method) if source else nullcontext(),
        # Compiling for each evaluation shape would cost more than it saves.
        torch.compiler.set_stance("force_eager") if method.compiled else nullcontext(),
    ):
        for index, pixels in zip(indices, prefetched(split, indices, device), strict=True):
            method.reseed(-1 - int(index[0]))  # a synthetic source is drawn at random even here
            images = method.views.plain(pixels)
            with method.autocast():
                features, logits = model(images) if model else (found := method.embed(images), method.classify(found))
            if isinstance(task, Segmentation):
                rows, counts = _pixel_results(task, features, logits, split, index)
            else:
                labels = torch.from_numpy(split.labels[index]).to(device)
                rows, counts = task.rows(features.float(), logits.float(), labels), task.confusion(logits, labels)
            parts[int(index[0])] = [column.cpu() for column in rows]
            confusion += counts
    shares = gather_objects((parts, confusion.cpu()))
    parts = {start: rows for share, _ in shares for start, rows in share.items()}
    features, logits, labels = (torch.cat(column) for column in zip(*map(parts.get, sorted(parts)), strict=True))
    return Outputs(features, logits, labels, torch.stack([counts for _, counts in shares]).sum(0))


def _pixel_results(
    task: Segmentation, features: Tensor, logits: Tensor, split: Split, index: np.ndarray
) -> tuple[tuple[Tensor, Tensor, Tensor], Tensor]:
    """A sample of a batch's pixels, and the confusion of all of them at each mask's own resolution."""

    def as_labels(masks: np.ndarray) -> Tensor:
        labels = torch.from_numpy(masks).to(logits.device).short()
        return labels.masked_fill_(labels == IGNORED, UNLABELLED)

    counts = logits.new_zeros(task.classes, task.classes, dtype=torch.long)
    fitted = np.full((len(index), 1, 1), IGNORED, np.uint8)
    if split.masks:
        fitted, masks = split.mask_split.take(index), split.original_masks(index)
        masked = np.flatnonzero(split.labels[index] != UNLABELLED).tolist()
        for _, alike in groupby(masked, lambda row: masks[row].shape):
            rows = list(alike)
            counts += task.confusion(logits[rows], as_labels(np.stack([masks[row] for row in rows])))
    each = -(-SAMPLED_PIXELS // len(split))
    return task.rows(features, logits, as_labels(fitted).long(), int(index[0]), each), counts
