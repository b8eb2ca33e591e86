"""`uda-export`."""

import sys
from pathlib import Path

from uda_lightning.cli.keys import parse, switch
from uda_lightning.cli.shell import clear_errors

DESCRIPTION = """\
Write a run's model as one file, with its preprocessing and class names inside.

  uda-export run=runs/mine format=onnx out=model.onnx
  uda-export run=runs/mine format=torch out=model.pt2"""
KEYS = {
    "run": "a run's folder, or its checkpoints/unadapted.pt",
    "format": "onnx, or torch for torch.export; by default as the name of out suggests",
    "out": "a new file; by default model.onnx or model.pt2",
    "trust": "true lets the run name classes of its own, which can run any code",
}


def main() -> None:
    with clear_errors():
        values = parse("uda-export", DESCRIPTION, KEYS, required=("run",))
        if trust := switch(values, "trust"):
            sys.path.append(str(Path.cwd()))

        from uda_lightning.run.export import export

        path = export(values["run"], values.get("format"), values.get("out"), trust)
        print(f"Wrote {path}. Its outputs match the original's.")


if __name__ == "__main__":
    main()
