"""pytorch-adapt as its documentation uses it, on our networks and images."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from PIL import Image
from timing import DEVICE
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms.functional import normalize, to_tensor

from uda_lightning.data.splits import Domains
from uda_lightning.engine.method import Method
from uda_lightning.run.build import build_backbone, build_method, facts_of, read_domains
from uda_lightning.run.config import compose


def networks(*overrides: str) -> tuple[Method, Domains]:
    config = compose(overrides)
    backbone = build_backbone(config)
    domains = read_domains(config, backbone, {})
    return build_method(config, backbone, facts_of(domains)).to(DEVICE), domains


class Pairs(Dataset):
    """Images in memory, converted one by one, as torchvision's digit datasets do."""

    def __init__(self, domains: Domains) -> None:
        self.labels = domains.source.labels
        self.sides = [split.take(np.arange(len(split))) for split in (domains.source, domains.target)]

    def __len__(self) -> int:
        return 100_000

    def __getitem__(self, index: int) -> dict[str, Any]:
        images = (Image.fromarray(side[index % len(side)].squeeze()) for side in self.sides)
        source, target = (normalize(to_tensor(image), [0.5], [0.5]) for image in images)
        label = self.labels[index % len(self.labels)]
        return {"src_imgs": source, "target_imgs": target, "src_labels": label, "src_domain": 0, "target_domain": 1}


def loader(domains: Domains, batch_size: int) -> Iterator[dict[str, torch.Tensor]]:
    # Workers help only where cores are free.
    on_gpu = DEVICE.type == "cuda"
    return iter(DataLoader(Pairs(domains), batch_size, shuffle=True, num_workers=4 * on_gpu, pin_memory=on_gpu))


def peer_step(hook: Any, models: Mapping[str, Any]) -> Callable[[Mapping[str, torch.Tensor]], object]:
    torch.backends.cudnn.benchmark = True
    return lambda batch: hook({**models, **{key: value.to(DEVICE, non_blocking=True) for key, value in batch.items()}})
