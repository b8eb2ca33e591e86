"""Regenerate the tables of docs/results.md. Finished runs are kept, and interrupted ones continue."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import torch

from uda_lightning import train_many
from uda_lightning.report.comparison_tables import markdown
from uda_lightning.run.config import choices
from uda_lightning.run.folder import Run

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "results.md"
ON_GPU = torch.cuda.is_available()
SEEDS = "seed=0,1,2" if ON_GPU else "seed=0"
# These need several sources, an open set or pixels, or have a table of their own.
ELSEWHERE = ("lrdg", "osbp", "adaptsegnet", "dacs", "auto", "neighbours")
CLASSIFIERS = ",".join(name for name in choices("method") if name not in ELSEWHERE)
SEGMENTERS = "source_only,target_only,adabn,dann,mcd,swd,cycada,self_ensembling,adaptsegnet,dacs"
DIGITS = "data=usps_mnist,svhn_mnist" + ",mnist_usps" * ON_GPU
OFFICE = "data.source=amazon,dslr,webcam data.target=amazon,dslr,webcam"
CALTECH = "data.source=amazon,caltech,dslr,webcam data.target=amazon,caltech,dslr,webcam"
FROZEN = "backbone=dinov2_small backbone.frozen=true"
ODD_TARGETS = (
    "data=shifted data.source=fonts data.target=optdigits data.case=skewed,missing,tiny seed=0,1",
    "data=shifted data.source=svhn,usps data.target=mnist data.case=skewed,missing",
    "data=shifted data.source=mnist data.target=same data.case=plain",
    "data=shifted data.source=mnist data.target=same data.case=textured data.channels=1,3",
)

# The sweeps of each table, and whether it shows every column.
TABLES = {
    "mcd": (["method=mcd data=svhn_mnist seed=0,1,2"], True),
    "digits": ([f"method={CLASSIFIERS} {DIGITS} {SEEDS}"], True),
    "auto": (
        [
            "method=auto data=fonts_optdigits seed=0,1,2",
            "method=auto data=svhn_mnist,usps_mnist,mnist_usps,mnist_svhn,pictograms_gtsrb",
        ],
        True,
    ),
    "odd_targets": ([f"method=source_only,auto backbone=auto {targets}" for targets in ODD_TARGETS], False),
    "office31": ([f"method={CLASSIFIERS},neighbours data=office31 {OFFICE} {FROZEN}"], False),
    "office31_base": (
        [f"method=source_only,neighbours data=office31 {OFFICE} backbone=dinov2_base backbone.frozen=true"],
        False,
    ),
    "office_caltech": ([f"method=source_only,dan,rtn data=office_caltech {CALTECH} {FROZEN}"], False),
    "open_set": (
        [f"method=source_only,osbp data=office31_open {FROZEN}", "method=source_only,osbp data=usps_mnist_open"],
        False,
    ),
    "finetuned": (
        [
            "method=source_only,dann,jan,rtn,mcd,adabn,adabn_coral data=office31 backbone=resnet18",
            "method=source_only data=office31 backbone=resnet18 backbone.norm=instance",
            "method=dann data=office31 backbone=resnet50",
        ],
        True,
    ),
    "lrdg": (["experiment=lrdg_pacs_small method=source_only,lrdg data.target=sketch,cartoon"], False),
    "streets": (
        [f"data=idda_camvid method={SEGMENTERS},auto"],
        True,
    ),
}


def finished_runs(name: str, out: Path, extra: list[str]) -> Iterator[Run]:
    for sweep in TABLES[name][0]:
        done = train_many(*sweep.split(), "report=false", *extra, out=out, config_dirs=[HERE / "conf"])
        if done.failures:
            raise SystemExit("\n".join(f"{job.name}: {job.reason}" for job in done.failures))
        yield from done.runs


def side_by_side(runs: list[Run]) -> str:
    """A row for each odd target."""
    rows: dict[str, dict[str, float]] = {}
    for run in runs:
        data, results = run.config["data"], run.results
        case = data["case"] + ", in colour" * (data["channels"] == 3)
        row = rows.setdefault(f"{data['source']}->{data['target']} | {case} | {data['draw']}", {})
        row[results["method"]] = 100 * results["target"]["accuracy"]
    lines = [f"| {name} | {row['source_only']:.1f} | {row['auto']:.1f} |" for name, row in sorted(rows.items())]
    head = ["| task | target | draw and seed | source_only | auto |", "| --- | --- | --: | --: | --: |"]
    return "\n".join([*head, *lines, "", "Accuracy (%) on the images that the run adapted to.", ""])


def write_table(name: str, runs: list[Run]) -> None:
    hardware = sorted(
        {f"{run.results['hardware']['device']}, torch {run.results['versions']['torch']}" for run in runs}
    )
    rows = side_by_side(runs) if name == "odd_targets" else markdown((run.folder for run in runs), TABLES[name][1])
    table = f"{rows}Run on {'; '.join(hardware)}.\n"
    marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    PAGE.write_text(marked.sub(lambda found: found[1] + table + found[2], PAGE.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("overrides", nargs="*", help="for every sweep of the table, such as seed=0")
    parser.add_argument("--out", type=Path, default=Path("runs/tables"))
    arguments = parser.parse_intermixed_args()
    sys.path.append(str(HERE.resolve().parent))  # for the readers in benchmarks.shifts
    write_table(arguments.table, list(finished_runs(arguments.table, arguments.out, arguments.overrides)))
