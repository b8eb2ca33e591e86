"""The table that closes a run."""

from rich.console import Console
from rich.table import Table

from uda_lightning.run.folder import Run


def print_summary(run: Run) -> None:
    results = run.results
    metric, protocol = results["metric"], results["protocol"]
    title = f"{results['method']} on {results['task']}, {results['backbone']}, seed {results['seed']}"
    table = Table(title, f"{metric.replace('_', ' ')} (%)")
    table.columns[1].justify = "right"
    marks = {"supervised": "trained on target labels", "oracle_selection": "chosen with target labels"}
    target = ", ".join(["target", *(mark for key, mark in marks.items() if protocol[key])])
    rows = {
        "target": target,
        "unadapted": "target, before adaptation",
        "oracle": "target, best step by its labels (oracle)",
        "source": "held-out source",
    }
    for key, label in rows.items():
        if metric in (results[key] or {}):
            table.add_row(label, f"{100 * results[key][metric]:.2f}", style="bold" if key == "target" else None)
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(table)
    notes = [f"auto, {name}: {choice}" for name, choice in (results["auto"] or {}).items()]
    if (step := results["selection"]["step"]) != results["steps"]:
        notes.append(f"The delivered model is that of step {step}, chosen by {results['selection']['rule']}.")
    notes += [f"Warning: {warning}" for warning in results["warnings"]]
    if results["target"] is None:
        notes.append("The target has no labels, so it is not scored.")
    elif protocol["scored_on_adaptation_images"]:
        notes.append("Scored on the images that the run adapted to.")
    seconds = results["seconds"]
    notes.append(
        f"{results['steps']} steps in {seconds['train']:.1f} s, {seconds['total']:.1f} s in all. See {run.folder}"
    )
    console.print(*notes, sep="\n", soft_wrap=True)
