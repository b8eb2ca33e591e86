"""A user's two folders, with the most awkward names that a file system allows."""

import numpy as np
from PIL import Image
from support import TINY, stripes

from uda_lightning import train
from uda_lightning.data.splits import Shape

CLASSES = ["=1+1", '<img src=x onerror="alert(1)">', "$\\frac{$ {{7*7}}", "猫の写真"]
SMALL = [
    *(override for override in TINY if not override.startswith(("data=", "backbone"))),
    "data=folders",
    "augment=none",
    "data.size=16",
]


def write_folders(root):
    """`source/` has class folders and `target/` is flat. Returns the true class of each target file."""
    images, labels = stripes(Shape(24, 20, 3), 80, 0)
    truth = {}
    (root / "target").mkdir(parents=True)
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        if number < 48:
            path = root / "source" / CLASSES[label] / f"{number}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
        else:
            path = root / "target" / f"{['@SUM(1)', 'é, a=b ', '<script>', 'x'][number // 4 % 4]}{number}.png"
            truth[path.name] = CLASSES[label]
        Image.fromarray(np.ascontiguousarray(image)).save(path)
    return truth


def train_on_folders(root, *overrides, **settings):
    settings = {"source": root / "source", "target": root / "target", "out": root / "lr=0.02, café"} | settings
    recipe = ("method=source_only", "steps=60", "optimizer.lr=0.02", "data.batch_size=16")
    compact = () if "backbone=resnet18" in overrides else ("backbone=compact", "backbone.width=4")
    return train(*SMALL, *compact, *recipe, *overrides, **settings)
