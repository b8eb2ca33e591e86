"""Images per second of uda-predict, and of a plain ImageFolder and DataLoader loop, on the same model and files.

    python benchmarks/predict.py                  # made-up folders: small PNG digits, and JPEG photos
    python benchmarks/predict.py RUN FOLDER       # your run, and a folder with subfolders of images

Both sides list, decode and label every file. Neither includes importing torch or loading the model.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.datasets import load_digits, load_sample_images
from timing import DEVICE, print_comparison
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder

from uda_lightning import train
from uda_lightning.data.listing import list_images
from uda_lightning.run.model import Model, load_model
from uda_lightning.run.predict import label

ROUNDS = 3


def plain_loop(model: Model, folder: Path, workers: int) -> list[int]:
    grey = [transforms.Grayscale()] if model.shape.channels == 1 else []
    resize = transforms.Resize((model.shape.height, model.shape.width))
    images = ImageFolder(folder, transforms.Compose([resize, *grey, transforms.PILToTensor()]))
    labels = []
    with torch.no_grad():
        for pixels, _ in DataLoader(images, batch_size=64, num_workers=workers, pin_memory=DEVICE.type == "cuda"):
            labels += model(pixels.to(DEVICE).permute(0, 2, 3, 1)).softmax(1).argmax(1).tolist()
    return labels


def ours(model: Model, folder: Path, precision: str) -> object:
    return label(model, list_images(folder), DEVICE, precision)


def compare(title: str, run: Path, folder: Path) -> None:
    count, workers = len(list_images(folder)), min(torch.get_num_threads(), 8)
    loops: dict[str, Callable[[], object]] = {
        "plain loop": partial(plain_loop, load_model(run).to(DEVICE), folder, 0),
        f"plain loop, {workers} workers": partial(plain_loop, load_model(run).to(DEVICE), folder, workers),
        "uda-predict precision=32-true": partial(ours, load_model(run), folder, "32-true"),
        "uda-predict": partial(ours, load_model(run), folder, "auto"),
    }
    seconds: dict[str, list[float]] = {name: [] for name in loops}
    for _ in range(ROUNDS):
        for name, loop in loops.items():
            started = time.perf_counter()
            loop()
            seconds[name].append(time.perf_counter() - started)
    times = {name: 1e6 * statistics.median(rounds) / count for name, rounds in seconds.items()}
    print_comparison(f"{title}, {count:,} files", times, "µs per image")


def write_digits(folder: Path, count: int) -> None:
    digits = load_digits().images
    for number in range(count):
        image = Image.fromarray((15 * digits[number % len(digits)]).astype(np.uint8))
        image.resize((28, 28), Image.Resampling.BICUBIC).save(folder / str(number % 2) / f"{number}.png")


def write_photos(folder: Path, count: int) -> None:
    photos = [Image.fromarray(photo).resize((1100, 800)) for photo in load_sample_images().images]
    for number in range(count):
        left, top = number % 76, number % 32
        crop = photos[number % 2].crop((left, top, left + 1024, top + 768))
        crop.save(folder / str(number % 2) / f"{number}.jpg", quality=90)


def made_up(title: str, write: Callable[[Path, int], None], count: int, *settings: str) -> None:
    """Speed does not depend on the weights, so the run takes one step."""
    with tempfile.TemporaryDirectory() as temporary:
        few, many = Path(temporary, "few"), Path(temporary, "many")
        for folder, size in ((few, 20), (many, count)):
            for name in "01":
                (folder / name).mkdir(parents=True)
            write(folder, size)
        brief = ("method=source_only", "steps=1", "data.batch_size=2", "report=false")
        run = train("data=folders", *brief, *settings, source=few, target=few, out=Path(temporary, "run"))
        compare(title, run.folder, many)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path, nargs="?")
    parser.add_argument("folder", type=Path, nargs="?")
    arguments = parser.parse_args()
    if arguments.folder:
        compare(str(arguments.run), arguments.run, arguments.folder)
    else:
        more = 10 if DEVICE.type == "cuda" else 1
        digits = ("backbone=compact", "data.size=32", "data.channels=1")
        made_up("compact, 28 px PNG", write_digits, 4000 * more, *digits)
        photos = ("backbone=resnet18", "backbone.pretrained=false")
        made_up("ResNet-18, 1024 x 768 JPEG", write_photos, 128 * more, *photos)
