"""Peak memory, and the time to the first step, with a target of 100,000 made-up files.

python -m benchmarks.many_images FOLDER [overrides]

Run it twice: the first run fills the cache, and the second shows a warm start. Linux only.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

STARTED = time.perf_counter()
COUNT = 100_000
SETTINGS = (
    *("data=folders", "method=neighbours", "steps=100", "validations=1"),
    *("backbone=timm", "backbone.model=test_resnet", "backbone.pretrained=false", "backbone.frozen=true"),
    "backbone.size=48",
)


def make_files(root: Path) -> None:
    import numpy as np
    from PIL import Image

    random = np.random.default_rng(0)
    folders = {root / "source" / f"class{n}": 50 for n in range(10)}
    folders |= {root / "target" / f"part{n}": 1000 for n in range(COUNT // 1000)}
    for folder, count in folders.items():
        folder.mkdir(parents=True)
        for number, pixels in enumerate(random.integers(0, 256, (count, 8, 8, 3), np.uint8)):
            Image.fromarray(pixels).save(folder / f"{number}.bmp")


def main(folder: str, *overrides: str) -> None:
    from lightning import Callback

    from uda_lightning import train

    class FirstStep(Callback):
        def on_train_start(self, *_: Any) -> None:
            print(f"first step after {time.perf_counter() - STARTED:.1f} s ({time.process_time():.1f} s of CPU)")

    root = Path(folder)
    if not (root / "target").exists():
        make_files(root)
    with tempfile.TemporaryDirectory() as out:
        train(*SETTINGS, *overrides, source=root / "source", target=root / "target", out=out, callbacks=[FirstStep()])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"peak memory {peak:.2f} GB, libraries included; {time.process_time():.0f} s of CPU in all")


if __name__ == "__main__":
    main(*sys.argv[1:])
