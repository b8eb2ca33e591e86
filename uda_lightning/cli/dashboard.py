"""`uda-dashboard`: a W&B workspace that compares methods."""

import argparse
from typing import Any

from uda_lightning.cli.shell import clear_errors
from uda_lightning.errors import UdaError, unknown
from uda_lightning.evaluation.selection import DEFAULT_RULE


def workspace(entity: str, project: str) -> Any:
    """Runs are grouped by `setup`, so only seeds are averaged."""
    try:
        import wandb_workspaces.reports.v2 as panels
        import wandb_workspaces.workspaces as spaces
    except ImportError:
        raise UdaError("The dashboard needs wandb-workspaces: pip install 'uda-lightning[dashboard]'") from None

    def bars(title: str, key: str) -> Any:
        return panels.BarPlot(title=title, metrics=[key], groupby_aggfunc="mean", groupby_rangefunc="stddev")

    def lines(title: str, *keys: str) -> Any:
        return panels.LinePlot(title=title, x="step", y=list(keys), groupby_rangefunc="stddev")

    def gallery(title: str, *keys: str) -> Any:
        return panels.MediaBrowser(title=title, media_keys=list(keys))

    seconds, score, label_free = "seconds/train", "score", f"label_free/{DEFAULT_RULE}"
    summary = panels.SummaryMetric
    sections = {
        "Methods": [
            bars("Target score of the delivered model", score),
            bars("Training time (s)", seconds),
            panels.ScatterPlot(title="Score against training time", x=summary(seconds), y=summary(score)),
            lines("Target score", "target/accuracy", "target/miou"),
        ],
        "Without target labels": [
            lines(f"Label-free score ({DEFAULT_RULE})", label_free),
            lines("Held-out source", "label_free/source_validation"),
            lines("Classes in use (a fall means collapse)", "label_free/effective_classes"),
            panels.ScatterPlot(title="Score against label-free score", x=summary(label_free), y=summary(score)),
        ],
        "Training": [lines("Task loss", "loss/task")],
        "Figures": [gallery("Features", "report/tsne"), gallery("Predicted classes", "report/class_shares")],
    }
    return spaces.Workspace(
        entity=entity,
        project=project,
        name="Compare methods",
        sections=[spaces.Section(name=name, panels=content, is_open=True) for name, content in sections.items()],
        settings=spaces.WorkspaceSettings(x_axis="step", max_runs=50),
        runset_settings=spaces.RunsetSettings(groupby=[spaces.Config("setup")]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        "uda-dashboard",
        description="Add a view that compares methods to a W&B project.",
        epilog="example: uda-dashboard entity=my-team project=uda-lightning",
    )
    parser.add_argument("settings", nargs="+", metavar="key=value")
    with clear_errors():
        given = {"entity": "", "project": "uda-lightning"}
        for key, _, value in (setting.partition("=") for setting in parser.parse_args().settings):
            if key not in given:
                raise unknown("key", key, given)
            given[key] = value
        if not all(given.values()):
            raise UdaError("Give entity=, your W&B user or team, and project= if it is not uda-lightning.")
        view = workspace(**given)

        import wandb

        try:
            print(view.save().url)
        except wandb.Error as error:
            raise UdaError(f"W&B did not save the view ({error}). Run `wandb login`, and check the names.") from error


if __name__ == "__main__":
    main()
