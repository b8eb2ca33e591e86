"""`uda-report`."""

import argparse
from pathlib import Path

from uda_lightning.cli.shell import clear_errors
from uda_lightning.errors import UdaError, unknown
from uda_lightning.files import atomic
from uda_lightning.report.comparison import gather
from uda_lightning.report.comparison_tables import as_csv, as_latex, as_markdown, print_table, tables

EXAMPLES = """\
keys:
  runs=DIR   a sweep's folder, or any folder with runs under it; may be repeated
  out=DIR    where to write uda-report.md, .tex, .csv and .html (default: the first runs=)

examples:
  uda-report runs=runs/sweep
  uda-report runs=runs/digits runs=runs/office out=tables
"""


def main() -> None:
    parser = argparse.ArgumentParser(
        "uda-report",
        description="Compare finished runs: methods against tasks, over seeds.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("settings", nargs="+", metavar="key=value")
    with clear_errors():
        given: dict[str, list[Path]] = {"runs": [], "out": []}
        for setting in parser.parse_args().settings:
            key, _, value = setting.partition("=")
            if not value:
                raise UdaError(f"'{setting}' is not of the form key=value, such as runs=runs/sweep.")
            if key not in given:
                raise unknown("key", key, given)
            given[key].append(Path(value).expanduser())
        if not given["runs"]:
            raise UdaError("Say which runs to compare, such as runs=runs/sweep.")
        report(given["runs"], given["out"][-1] if given["out"] else given["runs"][0])


def report(runs: list[Path], out: Path) -> None:
    comparison = gather(runs)
    if not comparison.cells:
        advice = comparison.left_out[0] if comparison.left_out else "Give the `out` folder of a sweep."
        raise UdaError(f"There is no finished run under {', '.join(map(str, runs))}. {advice}")
    both = tables(comparison)
    for table in both:
        print_table(table)

    from uda_lightning.report.comparison_page import as_html

    texts = {
        "md": "\n".join(map(as_markdown, both)),
        "tex": "\n".join(map(as_latex, both)),
        "csv": as_csv(comparison),
        "html": as_html(comparison, out),
    }
    for suffix, text in texts.items():
        with atomic(out / f"uda-report.{suffix}") as partial:
            partial.write_text(text, encoding="utf-8")
    print(f"Wrote {out / 'uda-report.html'}, and beside it the same tables as .md, .tex and .csv.")


if __name__ == "__main__":
    main()
