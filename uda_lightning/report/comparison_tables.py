"""A comparison of runs as tables: for the terminal, Markdown, LaTeX and CSV."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import rich.table
from rich.console import Console

from uda_lightning.evaluation.selection import DEFAULT_RULE
from uda_lightning.report.comparison import MARKS, Cell, Comparison, Summary, gather, grouped, shown

SCORES = {"last": "last step", "label_free": "label-free choice", "oracle": "oracle"}
MISSING = "-"
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"±": r"$\pm$", "†": r"\dag{}", "‡": r"\ddag{}", "§": r"\S{}"}
)


@dataclass(frozen=True)
class Table:
    head: list[str]
    rows: list[list[str]]
    text_columns: int  # the others hold numbers
    notes: list[str]


def by_task(comparison: Comparison) -> list[Cell]:
    return sorted(comparison.cells, key=lambda cell: (cell.first.folder is None, cell.first.task))


def overview(comparison: Comparison) -> Table:
    """Methods down, tasks across: the score of the model that each run delivered."""
    tasks = list(dict.fromkeys(cell.first.task for cell in by_task(comparison)))
    rows = []
    for label, cells in grouped(comparison.cells, lambda cell: cell.label).items():
        texts = {cell.first.task: _delivered(cell) for cell in cells}
        rows.append([label, *(texts.get(task, MISSING) for task in tasks)])
    metrics = " or ".join(sorted({cell.first.metric.replace("_", " ") for cell in comparison.cells}))
    caption = f"Target {metrics} (%) of the delivered model: mean ± standard deviation (seeds)."
    return Table(["method", *tasks], rows, 1, [caption, *_legend(comparison)])


def details(comparison: Comparison) -> Table:
    """A row for each method on each task, with the three ways to choose a checkpoint."""
    unlabelled = any(cell.summary("target") is None for cell in comparison.cells)
    head = ["task", "method", "backbone", "seeds", *SCORES.values(), *[DEFAULT_RULE] * unlabelled]
    rows = [
        [
            *(cell.first.task, f"{cell.label} {cell.marks}".strip(), cell.first.backbone, str(len(cell.records))),
            *(_mean(cell.summary(score)) for score in SCORES),
            *[_mean(cell.summary(DEFAULT_RULE), digits=3)] * unlabelled,
            _mean(cell.summary("seconds")).partition(" ")[0],
            "{:.1f} ({})".format(*cell.published) if cell.published else MISSING,
        ]
        for cell in by_task(comparison)
    ]
    notes = [
        f"The label-free choice is the checkpoint with the best {DEFAULT_RULE} score.",
        "The oracle is the best checkpoint by target labels, which a user does not have.",
    ]
    return Table([*head, "training (s)", "published"], rows, 3, [*notes, *_legend(comparison)])


def tables(comparison: Comparison) -> list[Table]:
    """Both tables, with each note once."""
    first, second = overview(comparison), details(comparison)
    notes = [note for note in second.notes if note not in first.notes]
    notes += [f"Left out: {reason}" for reason in comparison.left_out]
    return [first, Table(second.head, second.rows, second.text_columns, notes)]


def _legend(comparison: Comparison) -> list[str]:
    return [f"{mark} {text}." for mark, text in MARKS.items() if any(mark in cell.marks for cell in comparison.cells)]


def _mean(summary: Summary | None, digits: int = 1) -> str:
    if summary is None:
        return MISSING
    return f"{summary.mean:.{digits}f}" + ("" if summary.spread is None else f" ± {summary.spread:.{digits}f}")


def _delivered(cell: Cell) -> str:
    score = cell.summary("target")
    return f"{_mean(score) if score else 'no labels'} ({len(cell.records)}) {cell.marks}".strip()


def print_table(table: Table) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    drawn = rich.table.Table()
    for number, title in enumerate(table.head):
        drawn.add_column(title, justify="left" if number < table.text_columns else "right", overflow="fold")
    for row in table.rows:
        drawn.add_row(*row)
    if not console.is_terminal and not console.is_jupyter:
        console.width = 10_000  # a file has no edge to wrap at
    console.print(drawn)
    console.print(*table.notes, sep="\n", soft_wrap=True)


def as_markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        # An underscore inside a word is plain text already.
        return re.sub(r"[\\`*\[\]<|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)

    rule = ["---" if number < table.text_columns else "--:" for number in range(len(table.head))]
    head, *rows = (list(map(escaped, row)) for row in (table.head, *table.rows))
    lines = [f"| {' | '.join(row)} |" for row in (head, rule, *rows)]
    return "\n".join([*lines, "", *map(escaped, table.notes), ""])


def as_latex(table: Table) -> str:
    """Needs the booktabs package."""
    head, *rows = (" & ".join(text.translate(LATEX) for text in row) + r" \\" for row in (table.head, *table.rows))
    columns = "l" * table.text_columns + "r" * (len(table.head) - table.text_columns)
    tabular = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *rows, r"\bottomrule"]
    caption = rf"\caption{{{' '.join(table.notes).translate(LATEX)}}}"
    return "\n".join([r"\begin{table}", r"\centering", *tabular, r"\end{tabular}", caption, r"\end{table}", ""])


def as_csv(comparison: Comparison) -> str:
    """Unrounded numbers, one row for each method on each task."""

    def text(value: str) -> str:
        # A spreadsheet would take these for the start of a formula.
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value

    rows = []
    for cell in by_task(comparison):
        first = cell.first
        settings = " ".join(f"{key}={shown(value)}" for key, value in cell.variant.items())
        names = {"task": first.task, "method": first.method, "backbone": first.backbone, "settings": settings}
        row: dict[str, object] = {key: text(value) for key, value in (names | {"metric": first.metric}).items()}
        row["seeds"] = len(cell.records)
        for score in ("target", *SCORES, DEFAULT_RULE, "seconds"):
            mean, spread, _ = cell.summary(score) or (None, None, 0)
            row |= {f"{score}_mean": mean, f"{score}_std": spread}
        row["published"], row["published_network"] = cell.published or (None, None)
        flags = ("supervised", "oracle_selection", "scored_on_adaptation_images", "warnings")
        rows.append(row | {flag: mark in cell.marks for flag, mark in zip(flags, MARKS, strict=True)})
    file = io.StringIO()
    writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def markdown(folders: Iterable[str | Path], detailed: bool = False) -> str:
    """The method x task table of the runs in or under `folders`; if `detailed`, the table with every column."""
    return as_markdown((details if detailed else overview)(gather(folders)))
