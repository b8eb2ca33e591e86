"""How much each way of choosing a model loses against the oracle, from the results.json files under a folder.

python benchmarks/selection.py RUNS_DIR
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import mean

from uda_lightning.evaluation.selection import RULES, agreement_between_runs, choose, harm


def losses(candidates: list[dict], metric: str) -> dict[str, float]:
    """Points lost by each rule that every candidate has a score for."""
    best = max(row[f"target/{metric}"] for row in candidates)
    rules = [rule for rule in RULES if all(f"label_free/{rule}" in row for row in candidates)]
    lost = {rule: 100 * (best - choose(candidates, rule)[f"target/{metric}"]) for rule in rules}
    return lost | {"at random": 100 * (best - mean(row[f"target/{metric}"] for row in candidates))}


def across_checkpoints(result: dict) -> dict[str, float]:
    metric = result["metric"]
    last = 100 * (result["oracle"][metric] - result["last"][metric])
    harmed = result["unadapted"] and harm(result["validations"][0], result["validations"][-1])
    guarded = 100 * (result["oracle"][metric] - result["unadapted"][metric]) if harmed else last
    return losses(result["validations"], metric) | {"last": last, "guarded": guarded}


def across_runs(results: list[dict]) -> dict[str, float]:
    """Among the delivered models of runs on one task."""
    candidates = [
        {f"{part}/{name}": score for part in ("label_free", "target") for name, score in result[part].items()}
        | {"label_free/ensemble": agreement}
        for result, agreement in zip(results, agreement_between_runs(results), strict=True)
    ]
    return losses(candidates, results[0]["metric"])


def table(results: list[dict]) -> str:
    tasks = defaultdict(list)
    for result in results:
        protocol = result["protocol"]
        fair = not protocol["supervised"] and not protocol["oracle_selection"]
        # No rule here is meant for open sets or pixels.
        if result["target"] and fair and result["metric"].endswith("accuracy"):
            tasks[result["task"], protocol["images"]["target"], protocol["images"]["scored"]].append(result)
    if not tasks:
        raise SystemExit("No finished run here has a labelled target and was trained and chosen without those labels.")
    # Each task counts once in a mean, however many runs it has.
    checkpoints = [[across_checkpoints(result) for result in runs] for runs in tasks.values()]
    contests = [[across_runs(runs)] for runs in tasks.values() if len(runs) > 1]

    def cells(groups: list[list[dict[str, float]]], rule: str) -> str:
        lost = [values for group in groups if (values := [one[rule] for one in group if rule in one])]
        return f"{mean(map(mean, lost)):.2f} | {max(map(max, lost)):.1f}" if lost else "- | -"

    return "\n".join(
        [
            "| Rule | Checkpoints, mean | Checkpoints, worst | Runs, mean | Runs, worst |",
            "|---|--:|--:|--:|--:|",
            *(
                f"| {rule} | {cells(checkpoints, rule)} | {cells(contests, rule)} |"
                for rule in ("last", "guarded", *RULES, "at random")
            ),
            "",
            f"Points lost against the oracle, over {sum(map(len, checkpoints))} runs on {len(tasks)} tasks, "
            f"{len(contests)} of them with several runs.",
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUNS_DIR")
    files = sorted(file for folder in parser.parse_args().runs for file in folder.rglob("results.json"))
    print(table([json.loads(file.read_text(encoding="utf-8")) for file in files]))
