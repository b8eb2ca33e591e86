"""`uda-train`."""

import argparse
import os
import sys
import textwrap
from pathlib import Path

import yaml

from uda_lightning.cli.shell import clear_errors
from uda_lightning.cli.summary import print_summary
from uda_lightning.errors import UdaError
from uda_lightning.run.api import configure, train
from uda_lightning.run.config import GROUPS, choices
from uda_lightning.run.overrides import key_of

EXAMPLES = """\
examples:
  uda-train                                    fonts -> handwriting, with no download
  uda-train method=mcd data=svhn_mnist         tuned defaults
  uda-train experiment=paper/mcd_svhn_mnist    a paper's own network and settings
  uda-train method=dann data=office31 data.source=amazon data.target=webcam backbone=resnet50
  uda-train data=folders data.source=labelled/ data.target=unlabelled/ out=runs/mine
  uda-train -m method=dann,mcd data=usps_mnist seed=0,1,2 out=runs/sweep
  uda-train -m method=dann sweep.trials=20     search the method's own ranges with Optuna
  uda-train method=mcd data=svhn_mnist trainer.devices=4 trainer.precision=bf16-mixed
  uda-train resume=runs/mine

common keys: seed, steps, out, resume, select, data.batch_size, optimizer.lr, trainer.*, sweep.jobs
"""


def parser() -> argparse.ArgumentParser:
    groups = (textwrap.fill(f"{group}: {', '.join(choices(group))}", 100, subsequent_indent="    ") for group in GROUPS)
    parser = argparse.ArgumentParser(
        "uda-train",
        description="Train on labelled images from one domain, to work on unlabelled images from another.",
        epilog="\n".join([EXAMPLES, *groups]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument("-m", "--multirun", action="store_true", help="run every combination of comma-separated values")
    parser.add_argument("-cd", "--config-dir", action="append", default=[], type=Path, help="your own config groups")
    parser.add_argument("-c", "--cfg", action="store_true", help="print the configuration and stop")
    return parser


def main() -> None:
    arguments = parser().parse_intermixed_args()
    # A user's own classes may sit in the working directory, or beside their configs.
    sys.path += [str(Path.cwd()), *(str(folder.resolve()) for folder in arguments.config_dir)]
    overrides, keys = arguments.overrides, set(map(key_of, arguments.overrides))
    if "WANDB_SWEEP_ID" in os.environ and "WANDB_RUN_ID" in os.environ and not keys & {"out", "resume"}:
        # Several W&B agents can start in the same second.
        overrides.append(f"out=runs/wandb-{os.environ['WANDB_SWEEP_ID']}/{os.environ['WANDB_RUN_ID']}")
    with clear_errors():
        if arguments.cfg:
            if arguments.multirun:
                raise UdaError("--cfg prints the configuration of one run. Drop -m, and give each key one value.")
            overrides = [override for override in overrides if override != "job"]  # Hydra's users type `--cfg job`
            print(yaml.safe_dump(configure(overrides, arguments.config_dir)[1], sort_keys=False), end="")
        elif arguments.multirun or keys & {"sweep.trials", "hydra/launcher"}:
            from uda_lightning.cli.sweep import run_sweep

            run_sweep(overrides, arguments.config_dir)
        else:
            run = train(*overrides, config_dirs=arguments.config_dir)
            if os.environ.get("RANK", os.environ.get("SLURM_PROCID", "0")) == "0":
                print_summary(run)


if __name__ == "__main__":
    main()
