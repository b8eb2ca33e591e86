"""One DANN step with ResNet-50 on 32 + 32 photos: the usual fp32 loop with a JPEG DataLoader, and our Trainer."""

import os
import tempfile
from collections.abc import Iterator
from itertools import chain, repeat
from pathlib import Path

import numpy as np
import torch
from peer import networks
from PIL import Image
from sklearn.datasets import load_sample_images
from timing import DEVICE, print_comparison, time_loop, time_trainer
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder

from uda_lightning.losses.adversarial import domain_loss, reverse_gradient

ON_GPU = DEVICE.type == "cuda"


def write_photos(root: Path) -> None:
    """Crops of two real photos, at the 300 px of Office-31's amazon domain."""
    photos, random = load_sample_images().images, np.random.default_rng(0)
    for number in range(4096 if ON_GPU else 256):
        top, left = random.integers(0, 120, 2)
        path = root / str(number % 4) / f"{number}.jpg"
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(photos[number % 2][top : top + 300, left : left + 300]).save(path, quality=90)


def usual_batches(root: Path) -> Iterator[list[torch.Tensor]]:
    augment = [transforms.Resize(256), transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip()]
    images = ImageFolder(root, transforms.Compose([*augment, transforms.ToTensor(), transforms.Normalize(0.45, 0.22)]))
    workers = min(4, (os.cpu_count() or 1) // 4)
    loader = DataLoader(images, 32, True, num_workers=workers, pin_memory=ON_GPU, persistent_workers=workers > 0)
    return chain.from_iterable(repeat(loader))


def compare(root: Path) -> None:
    length = {"warmup": 8, "steps": 8} if ON_GPU else {"warmup": 1, "steps": 1}
    data = ("data=folders", f"data.source={root}", f"data.target={root}", "augment=photos", "data.batch_size=32")
    # Random weights take as long as pretrained ones, and need no download.
    settings = ("method=dann", "backbone=resnet50", "++backbone.fetch_weights=false", *data)
    model, _ = networks(*settings)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9, weight_decay=1e-3, nesterov=True)
    torch.backends.cudnn.benchmark = True

    def usual_step(batch: tuple[list[torch.Tensor], list[torch.Tensor]]) -> float:
        (source, labels), (target, _) = batch
        features = model.encoder(torch.cat([source.to(DEVICE), target.to(DEVICE)]))
        task = cross_entropy(model.head(features)[:32], labels.to(DEVICE))
        loss = task + domain_loss(*model.discriminator(reverse_gradient(features, 0.1)).chunk(2))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    batches = zip(usual_batches(root), usual_batches(root), strict=True)
    times = {"the usual loop: fp32, JPEG DataLoader": time_loop(usual_step, batches, **length)}
    times["ours"] = time_trainer(*settings, "optimizer.lr=1e-3", **length)
    print_comparison("DANN, ResNet-50, 32 + 32 images", times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_photos(Path(folder))
        compare(Path(folder))
