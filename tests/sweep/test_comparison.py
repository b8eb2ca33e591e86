"""`uda-report`, on copies of one real run's files with other names and scores."""

import copy
import csv
import io
import itertools
import json
import re
import sys
from html.parser import HTMLParser
from urllib.parse import unquote

import pytest
import yaml
from markdown_it import MarkdownIt
from support import train_tiny

from uda_lightning.cli.report import report
from uda_lightning.errors import UdaError
from uda_lightning.report.comparison import gather
from uda_lightning.report.comparison_tables import as_csv, details, markdown, overview


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    run = train_tiny(tmp_path_factory.mktemp("real"), "method=dann")
    return run.results | {"warnings": []}, run.config


@pytest.fixture
def add(real, tmp_path):
    numbers = itertools.count()

    def add(score, seed=0, method="dann", task="toy", settings=(), **changes):
        results, config = copy.deepcopy(real)
        target = score and {"accuracy": score}
        results |= {"seed": seed, "method": method, "task": task, "target": target, "last": target, **changes}
        results["oracle"] = score and {"accuracy": score + 0.02}
        results["label_free_choice"]["target"] = score and {"accuracy": score + 0.01}
        config["seed"], config["method"]["name"], config["data"]["target"] = seed, method, task
        for key, value in dict(settings).items():
            section, _, name = key.rpartition(".")
            (config[section] if section else config)[name] = value
        (folder := tmp_path / f"run #{next(numbers)}").mkdir()
        (folder / "results.json").write_text(json.dumps(results))
        (folder / "config.yaml").write_text(yaml.safe_dump(config | {"out": str(folder)}))
        return folder

    return add


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


def test_mean_spread_and_count_over_seeds(add, tmp_path):
    for seed, score in enumerate((0.70, 0.80, 0.90)):
        add(score, seed, seconds={"train": 10 + seed})
    add(0.5, method="source_only")
    add(0.6, task="other")
    comparison = gather([tmp_path])
    table = overview(comparison)
    assert [table.head, *table.rows] == [
        ["method", "other", "toy"],
        ["source_only", "-", "50.0 (1)"],
        ["dann", "60.0 (1)", "80.0 ± 10.0 (3)"],
    ]
    assert details(comparison).rows[-1] == [
        *("toy", "dann", "compact", "3", "80.0 ± 10.0", "81.0 ± 10.0", "82.0 ± 10.0", "11.0", "-")
    ]
    row = list(csv.DictReader(io.StringIO(as_csv(comparison))))[-1]
    assert [float(row[key]) for key in ("target_mean", "target_std", "seeds")] == pytest.approx([80, 10, 3])


@pytest.mark.parametrize(
    ("settings", "label"),
    [
        ({"optimizer.lr": 0.1}, "dann optimizer.lr=0.1"),
        ({"backbone.name": "lenet", "steps": 99}, "dann backbone=lenet"),
        ({"trainer.devices": 2}, "dann trainer.devices=2"),
        ({"fingerprints.target": "other"}, "dann fingerprints.target=other"),
    ],
)
def test_runs_with_other_settings_are_not_averaged(add, tmp_path, settings, label):
    add(0.2)
    add(0.4, seed=1, settings={"logger.name": "wandb"})
    add(0.9, seed=2, settings=settings)
    rows = dict(overview(gather([tmp_path])).rows)
    assert rows.pop(label) == "90.0 (1)"
    assert list(rows.values()) == ["30.0 ± 14.1 (2)"]


def test_uses_of_target_labels_are_marked_in_every_format(add, real, tmp_path, capsys):
    add(0.9, method="finetune", protocol=real[0]["protocol"] | {"supervised": True})
    add(0.8, protocol=real[0]["protocol"] | {"oracle_selection": True})
    add(0.7, method="mcd")
    report([tmp_path], tmp_path)
    texts = [capsys.readouterr().out, *((tmp_path / f"uda-report.{kind}").read_text() for kind in ("md", "html"))]
    for text in texts:
        assert all(part in text for part in ("90.0 (1) †", "80.0 (1) ‡", "† trained on target labels", "‡ oracle"))
        assert not re.search(r"70\.0 \(1\) [†‡]", text)
    assert r"80.0 (1) \ddag{}" in (tmp_path / "uda-report.tex").read_text()
    rows = csv.DictReader(io.StringIO((tmp_path / "uda-report.csv").read_text()))
    flags = {row["method"]: (row["supervised"], row["oracle_selection"]) for row in rows}
    assert flags == {"finetune": ("True", "False"), "dann": ("False", "True"), "mcd": ("False", "False")}


def test_names_stay_text(add, tmp_path, capsys):
    name = r"=1+1 <script>x</script> a|b *c* _d_ [red](e) $\frac$ \input{f} 5% &amp;"
    add(0.5, method=f"{name}\n\x1b[2J", task=name, settings={"method.note": name})
    add(0.6, method=f"{name}\n\x1b[2J", task=name, settings={"method.note": "plain"})
    report([tmp_path], tmp_path)
    printed = capsys.readouterr().out
    assert name in printed
    assert "\x1b" not in printed

    def read(kind):
        return (tmp_path / f"uda-report.{kind}").read_text()

    for page in (Page(read("html")), Page(MarkdownIt().enable("table").render(read("md")))):
        assert name in page.texts
        assert not {"script", "em"} & {tag for tag, _ in page.tags}
    assert {row["task"] for row in csv.DictReader(io.StringIO(read("csv")))} == {f"'{name}"}
    assert r"\$\textbackslash{}frac\$ \textbackslash{}input\{f\} 5\% \&amp;" in read("tex")
    assert r"\input" not in read("tex")


def test_the_page_has_plots_and_links_to_each_report(add, tmp_path):
    folders = [add(None, settings={"optimizer.lr": rate}) for rate in (0.001, 0.1)]
    for folder in folders:
        (folder / "report.html").touch()
    report([tmp_path], out := tmp_path / "tables")
    page = Page((out / "uda-report.html").read_text())
    addresses = [attributes["href"] for tag, attributes in page.tags if tag == "a"]
    assert not any("#" in address for address in addresses)
    assert [(out / unquote(address)).resolve() for address in addresses] == [one / "report.html" for one in folders]
    assert [attributes["alt"].strip() for tag, attributes in page.tags if tag == "img"] == ["toy", "dann on toy"]
    assert "no labels (1)" in page.texts


def test_unfinished_damaged_and_repeated_runs_are_named_and_left_out(add, tmp_path):
    kept, _, damaged, unfinished = add(0.5), add(0.5), add(0.9, seed=1), add(0.9, seed=2)
    (damaged / "config.yaml").write_text("!!python/object/apply:sys.exit []")
    (unfinished / "results.json").unlink()
    (unfinished / "checkpoints").mkdir()
    comparison = gather([tmp_path, kept])
    assert overview(comparison).rows == [["dann", "50.0 (1)"]]
    assert [re.search(r"#(\d) (\w+ \w+)", reason).groups()[0] for reason in comparison.left_out[:2]] == ["2", "3"]
    assert "repeats" in comparison.left_out[2]
    with pytest.raises(UdaError, match="no finished run"):
        report([unfinished], tmp_path)


def test_a_benchmarks_mean_needs_all_of_its_tasks(add, tmp_path, monkeypatch):
    (published := tmp_path / "conf" / "published").mkdir(parents=True)
    (published / "mine.yaml").write_text(
        'office31: {score: 82.2, network: R50}\n"office31:a->d": {score: 79.7, network: R50}'
    )
    monkeypatch.setattr(sys.modules["uda_lightning.conf"], "__path__", [str(published.parent)])
    tasks = [f"office31:{source}->{target}" for source, target in itertools.permutations("adw", 2)]
    for number, task in enumerate(tasks[:-1]):
        add(0.1 + number / 10, method="mine", task=task)
    assert "office31 mean" not in markdown([tmp_path])
    add(0.6, method="mine", task=tasks[-1])
    add(0.9, seed=1, method="mine", task=tasks[-1])
    rows = details(gather([tmp_path])).rows
    assert rows[0][-1] == "79.7 (R50)"
    assert [rows[-1][column] for column in (0, 3, 4, -1)] == ["office31 mean", "1", "35.0", "82.2 (R50)"]
