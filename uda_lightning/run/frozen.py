"""A frozen backbone: its features are computed once and cached, and its weights go with the run."""

import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn

from uda_lightning.data.augment import Augment
from uda_lightning.data.splits import Domains, Split
from uda_lightning.data.store import Store, cached, stamps
from uda_lightning.data.streams import in_batches, prefetched
from uda_lightning.data.views import Views
from uda_lightning.engine import checkpoints
from uda_lightning.engine.inference import inference_batch_size
from uda_lightning.engine.precision import autocast, choose_precision
from uda_lightning.errors import InvalidCombination, UdaError
from uda_lightning.files import atomic, cache_root, fingerprint
from uda_lightning.nets.backbone import Backbone
from uda_lightning.nets.pretrained import Pretrained
from uda_lightning.run.build import call
from uda_lightning.run.config import Config

EXTRACTOR_FILE = "extractor.pt"
FEATURES_VERSION = 2  # part of every cache key: raise it when an image would get other features
# A reference source grows to about SCENES images, with this many of each drawing; one more of each is held out.
SCENES, SCENES_PER_DRAWING = 1500, (2, 48)


def with_features(domains: Domains, backbone: Backbone, config: Config, device: torch.device) -> Domains:
    """The same problem with features in place of images. A source of drawings becomes many scenes of each."""
    features = Features(_freezable(backbone), device)
    if domains.source.stores[0].shape[-1] == 4:
        augment = call(Augment, "augment.source", **config["augment"]["source"])
        source, source_test = features.of_scenes(domains.source, augment)
    else:
        source, source_test = features.of(domains.source), features.of(domains.source_test)
    target = features.of(domains.target)
    target_test = target if domains.target_test is domains.target else features.of(domains.target_test)
    return replace(domains, source=source, source_test=source_test, target=target, target_test=target_test)


def keep_extractor(backbone: Backbone, folder: Path) -> list[str]:
    """Put the frozen weights into `folder`, as a hard link to the cache's copy where possible. Returns warnings."""
    backbone = _freezable(backbone)
    original = _cached_weights(backbone)
    if not original.exists():
        try:
            checkpoints.save({"state_dict": backbone.extractor().state_dict()}, original)
        except UdaError as error:  # the features were cached, so the run itself is sound and must not be lost
            return [f"This run lacks its frozen backbone, so labelling new images will have to fetch it. {error}"]
    with atomic(folder / EXTRACTOR_FILE) as partial:
        try:
            os.link(original, partial)
        except OSError:
            shutil.copyfile(original, partial)
    return []


def load_extractor(backbone: Backbone, folder: Path) -> nn.Module:
    """The module that `keep_extractor` saved: stored uint8 pixels (N, height, width, 3) to features."""
    backbone, path = _freezable(backbone), folder / EXTRACTOR_FILE
    if not path.exists():
        return replace(backbone, fetch_weights=True).extractor()
    extractor = replace(backbone, fetch_weights=False).extractor()
    extractor.load_state_dict(checkpoints.load(path, "Train the run again.")["state_dict"])
    return extractor


class Features:
    """Feature stores for image stores. The network is built only if one of them is missing from the cache."""

    def __init__(self, backbone: Pretrained, device: torch.device) -> None:
        self.backbone, self.device = backbone, device
        self.batch_size = max(16, inference_batch_size(backbone.input_size, device))

    def of(self, split: Split) -> Split:
        return replace(split, stores=tuple(map(self._of_store, split.stores)))

    def of_scenes(self, drawings: Split, augment: Augment) -> tuple[Split, Split]:
        """Training and validation scenes."""
        count = len(drawings)
        copies = int(np.clip(SCENES // count, *SCENES_PER_DRAWING)) + 1
        parts = []
        for number in range(len(drawings.stores)):
            own = drawings.subset(drawings.origin == number)
            scenes = own.subset(np.repeat(np.arange(len(own)), copies))
            parts.append(Split.of(self._of_scenes(scenes, augment), list(scenes.names), scenes.labels))
        grown = Split.pool(parts)
        held = np.arange(len(grown)) % copies == 0
        return grown.subset(~held), grown.subset(held)

    def _of_store(self, store: Store) -> Store:
        def build() -> Iterator[np.ndarray]:
            for pixels in self._batches(Split.of(store, [""] * len(store)), self.device):
                yield self._extract(self.extractor, pixels)

        return cached(fingerprint(_identity(self.backbone), store.key), build)

    def _of_scenes(self, drawings: Split, augment: Augment) -> Store:
        def build() -> Iterator[np.ndarray]:
            views, network = Views(self.backbone.preprocess(), 3, {"source": augment}), self.extractor[1]
            with torch.random.fork_rng([]):
                torch.default_generator.manual_seed(0)
                for pixels in self._batches(drawings, torch.device("cpu")):
                    yield self._extract(network, views.view(pixels, "source").to(self.device))

        return cached(fingerprint(_identity(self.backbone), drawings.fingerprint, augment), build)

    @cached_property
    def extractor(self) -> nn.Sequential:
        extractor = self.backbone.extractor()
        if not (path := _cached_weights(self.backbone)).exists():
            checkpoints.save({"state_dict": extractor.state_dict()}, path)
        return extractor.to(self.device).to(memory_format=torch.channels_last)

    def _batches(self, split: Split, device: torch.device) -> Iterable[Tensor]:
        indices, console = in_batches(len(split), self.batch_size), Console(stderr=True)
        description = f"Computing the features of {len(split):,} images, once"
        if not console.is_terminal:
            console.print(description)
        batches = prefetched(split, indices, device)
        return track(
            batches, description, len(indices), console=console, transient=True, disable=not console.is_terminal
        )

    def _extract(self, network: nn.Module, inputs: Tensor) -> np.ndarray:
        with torch.no_grad(), autocast(choose_precision("auto", self.device), self.device):
            features = network(inputs).half().cpu()
        if not features.isfinite().all():
            raise UdaError(f"{self.backbone.title} gives features that are not finite. Check its weights.")
        return features.numpy()


def _freezable(backbone: Backbone) -> Pretrained:
    if not isinstance(backbone, Pretrained):
        raise InvalidCombination("backbone.frozen=true needs a pretrained backbone, such as dinov2_small or resnet50.")
    return backbone


def _identity(backbone: Pretrained) -> str:
    """All that features depend on, apart from the images. Finding it reads no weights."""
    weights = stamps([Path(backbone.weights).expanduser()]) if backbone.weights else backbone.pretrained
    return fingerprint(FEATURES_VERSION, backbone.title, weights, backbone.input_size)


def _cached_weights(backbone: Pretrained) -> Path:
    return cache_root() / "extractors" / f"{_identity(backbone)}.pt"
