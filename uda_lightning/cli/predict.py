"""`uda-predict`."""

import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

from uda_lightning.cli.keys import parse, switch
from uda_lightning.cli.shell import clear_errors

DESCRIPTION = """\
Label new images with a finished run. No file is ever replaced.

  uda-predict run=runs/mine images=new/ out=labels.csv
  uda-predict run=runs/mine images=new/ copy_to=sorted/"""
KEYS = {
    "run": "a run's folder, or its checkpoints/unadapted.pt",
    "images": "a folder of images, a file that lists them, or one image",
    "out": "a new CSV file (by default the table is printed), or a new folder for masks",
    "copy_to": "a new folder that gets a copy of each image, in a subfolder per class",
    "device": "auto, cpu, cuda or cuda:N",
    "precision": "auto, 32-true, bf16-mixed or 16-mixed",
    "scale": "for masks: network pixels per image pixel, or fit to resize each image whole",
    "trust": "true lets the run name classes of its own, which can run any code",
}


def main() -> None:
    with clear_errors():
        values = parse("uda-predict", DESCRIPTION, KEYS, required=("run", "images"))
        if trust := switch(values, "trust"):
            sys.path.append(str(Path.cwd()))
        scale: float | str | None = values.get("scale")
        with suppress(KeyError, ValueError):
            scale = float(values["scale"])

        from uda_lightning.run.predict import predict

        found = predict(
            values["run"],
            values["images"],
            values.get("out"),
            copy_to=values.get("copy_to"),
            device=values.get("device", "auto"),
            precision=values.get("precision", "auto"),
            scale=scale,
            trust=trust,
        )
        for warning in found.warnings:
            print(f"Warning: {warning}", file=sys.stderr)
        written = " and ".join(values[key] for key in ("out", "copy_to") if key in values)
        if not written:
            found.write_rows(sys.stdout)
        elif len(found.paths):
            commonest = ", ".join(f"{name} {count:,}" for name, count in Counter(found.labels).most_common(5))
            print(f"Labelled {len(found.paths):,} images (most often: {commonest}). See {written}")
        else:
            print(f"The masks are in {written}")


if __name__ == "__main__":
    main()
