"""One segmentation step on idda_camvid: the usual fp32 DataLoader loop against our Trainer, on the same network.

python benchmarks/segmentation_step.py [source_only] [adaptsegnet]
"""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from timing import DEVICE, print_comparison, time_loop, time_trainer
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, interpolate
from torch.utils.data import DataLoader, Dataset, RandomSampler
from torchvision import tv_tensors
from torchvision.transforms import v2

from uda_lightning.data.street_classes import CAMVID
from uda_lightning.files import data_root
from uda_lightning.methods.adaptsegnet import patch_discriminator
from uda_lightning.run.build import build_backbone
from uda_lightning.run.config import compose

# The loop has whole frames and plain cross-entropy, so we do too.
SETTINGS = ("data=idda_camvid", "backbone.window=null", "data.balance=none")
WARMUP, STEPS = (20, 40) if DEVICE.type == "cuda" else (3, 4)


class Streets(Dataset):
    def __init__(self, images: list[Path], masks: list[Path] | None, size: list[int]) -> None:
        self.images, self.masks = images, masks
        self.classes = np.full(256, 255, np.uint8)
        for number, one in enumerate(CAMVID.values()):
            self.classes[list(one.idda)] = number
        self.transform = v2.Compose(
            [
                v2.ToImage(),
                v2.RandomResizedCrop(size, scale=(0.5, 1)),
                v2.RandomHorizontalFlip(),
                v2.ToDtype({tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64}, scale=True),
                v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
            ]
        )

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> Any:
        image = Image.open(self.images[index]).convert("RGB")
        if self.masks is None:
            return self.transform(image).as_subclass(Tensor)
        mask = tv_tensors.Mask(self.classes[np.asarray(Image.open(self.masks[index]))])
        return [part.as_subclass(Tensor) for part in self.transform(image, mask)]


def batches(dataset: Dataset, batch_size: int) -> Iterator[Any]:
    on_gpu = DEVICE.type == "cuda"
    # On a CPU, workers would only take cores from the network.
    workers = min(4, os.cpu_count() or 1) if on_gpu else 0
    sampler = RandomSampler(dataset, num_samples=100_000)
    return iter(DataLoader(dataset, batch_size, sampler=sampler, num_workers=workers, pin_memory=on_gpu))


def usual_loop(method: str) -> tuple[Callable[[Any], None], Iterator[Any]]:
    config = compose([*SETTINGS, f"method={method}"])
    backbone, size, batch_size = build_backbone(config), config["data"]["size"], config["data"]["batch_size"]
    encoder = backbone.encoder()
    network = nn.Sequential(encoder, backbone.head(encoder.width, len(CAMVID))).to(DEVICE)
    discriminator = patch_discriminator(len(CAMVID), 64).to(DEVICE)
    optimizer, opponent = (torch.optim.AdamW(one.parameters(), 1e-4) for one in (network, discriminator))

    idda = data_root() / "idda"
    names = (idda / "train.txt").read_text().split()
    files = (sorted(file for file in (idda / part).iterdir() if file.stem in names) for part in ("images", "labels"))
    source = batches(Streets(*files, size), batch_size)

    def source_loss(images: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        logits = network(images.to(DEVICE, non_blocking=True))
        full = interpolate(logits, size, mode="bilinear")
        return cross_entropy(full, masks.to(DEVICE, non_blocking=True), ignore_index=255), logits

    def judged(probabilities: Tensor, label: float) -> Tensor:
        verdicts = discriminator(probabilities)
        return binary_cross_entropy_with_logits(verdicts, torch.full_like(verdicts, label))

    def descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    def source_only(batch: Any) -> None:
        descend(optimizer, source_loss(*batch)[0])

    def adaptsegnet(batch: Any) -> None:
        task, logits = source_loss(*batch[0])
        target = network(batch[1].to(DEVICE, non_blocking=True)).softmax(1)
        discriminator.requires_grad_(False)
        descend(optimizer, task + 0.01 * judged(target, 1))
        discriminator.requires_grad_(True)
        descend(opponent, (judged(logits.detach().softmax(1), 1) + judged(target.detach(), 0)) / 2)

    if method == "source_only":
        return source_only, source
    target = batches(Streets(sorted((data_root() / "CamVid" / "train").iterdir()), None, size), batch_size)
    return adaptsegnet, zip(source, target, strict=True)


def main() -> None:
    if not all((data_root() / name).is_dir() for name in ("idda", "CamVid")):
        return print(f"Skipped the segmentation step: it needs idda and CamVid in {data_root()}.")
    torch.backends.cudnn.benchmark = True
    for method in sys.argv[1:] or ("source_only", "adaptsegnet"):
        if method not in ("source_only", "adaptsegnet"):
            sys.exit(__doc__)
        times = {
            "fp32 DataLoader loop": time_loop(*usual_loop(method), WARMUP, STEPS),
            "uda-lightning": time_trainer(*SETTINGS, f"method={method}", warmup=WARMUP, steps=STEPS),
        }
        print_comparison(f"{method} on idda_camvid, fpn_resnet18", times)


if __name__ == "__main__":
    main()
