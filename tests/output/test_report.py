"""report.html, as text and in a real browser."""

import csv
import html
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from own_images import CLASSES, train_on_folders, write_folders
from support import split_of, stripes, train_tiny

from uda_lightning.data.splits import Domains
from uda_lightning.report import figures
from uda_lightning.report.gallery import ends_of_classes
from uda_lightning.report.verdict import verdict

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# The report allows no script, so a page around it looks inside.
INSPECTOR = """<iframe src="report.html" width="400" height="800" onload="
    const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    document.body.textContent = JSON.stringify({
        verdictTop: page.querySelector('#verdict').getBoundingClientRect().top,
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
        images: page.images.length,
        broken: all('img').filter(image => !image.naturalWidth).length,
        active: all('script, [onerror], link, iframe').length,
        classes: all('#classes .name').map(cell => cell.innerText),
    })"></iframe>"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp("own")
    with (root / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("path", "label"), *write_folders(root).items()])
    return train_on_folders(root, "report=true", "method=adda", f"data.target_labels={root / 'labels.csv'}")


def page_of(run):
    assert not [warning for warning in run.results["warnings"] if "could not" in warning]
    return (run.folder / "report.html").read_text(encoding="utf-8")


def sections(page):
    return re.findall(r'<section id="(\w+)"', page)


def test_the_page_opens_with_the_verdict_needs_no_other_file_and_keeps_names_as_text(run):
    page = page_of(run)
    assert sections(page) == ["verdict", "scores", "curves", "features", "shares", "confusion", "classes", "setup"]
    assert f"{run.results['target']['accuracy']:.1%}" in re.search("<h1>(.*)</h1>", page)[1]
    assert "proxy A-distance" in page
    assert all(address.startswith("data:image/") for address in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert "<script" not in page and "<img src=x" not in page
    assert all(name in html.unescape(page) for name in CLASSES)
    saved = {file.stem for file in (run.folder / "images").iterdir()}
    assert saved == {"curves", "tsne", "class_shares", "confusion", "examples"}


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
def test_a_browser_shows_the_page_alone_and_offline(run, tmp_path):
    shutil.copy(run.folder / "report.html", tmp_path)
    (tmp_path / "inspector.html").write_text(INSPECTOR)
    offline = ["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
    local = ["--headless", "--no-sandbox", "--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}"]
    command = [CHROMIUM, *offline, *local, "--dump-dom", (tmp_path / "inspector.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=300).stdout
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert seen["verdictTop"] < 200
    assert seen["images"] > 20
    assert seen["broken"] == seen["active"] == seen["overflow"] == 0
    assert sorted(seen["classes"]) == sorted(CLASSES)


def read_many(shape, classes, count, **_):
    """No held-out source and no target labels."""
    source = split_of(stripes(shape, classes, 0)[0], np.arange(classes))
    target = split_of(stripes(shape, count, 1)[0], None)
    return Domains([f"class {number}" for number in range(classes)], source, source.sample(0), target, target)


@pytest.mark.parametrize(("classes", "count"), [(2, 1), (1000, 40)])
def test_two_to_a_thousand_classes_with_no_labels(classes, count, tmp_path, monkeypatch):
    monkeypatch.setattr("support.read_toy", lambda shape, **_: read_many(shape, classes, count))
    page = page_of(train_tiny(tmp_path, "method=source_only", "steps=2", "report=true"))
    assert "The target has no labels" in page
    assert "confusion" not in sections(page)
    assert page.count("<bdi>") == classes


def test_a_segmentation_run_shows_its_masks(tmp_path):
    page = page_of(
        train_tiny(tmp_path, "data=toy_pixels", "backbone=toy_pixels", "method=source_only", "steps=2", "report=true")
    )
    assert {"masks", "confusion"} <= set(sections(page))
    assert "mIoU" in page


def test_the_latest_of_a_methods_pictures_are_shown(tmp_path):
    run = train_tiny(tmp_path, "method=lrdg", "report=true")
    assert len(list((run.folder / "images").glob("unet_output_*.png"))) > 1
    assert page_of(run).count("<figcaption>unet output<") == 1


def test_a_failure_to_draw_does_not_lose_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "curves", lambda *_: 1 / 0)
    run = train_tiny(tmp_path, "method=source_only", "steps=2", "report=true")
    assert "report.html could not be made (ZeroDivisionError" in run.results["warnings"][-1]
    assert run.model.exists() and (tmp_path / "predictions.csv").exists()


def test_report_false_draws_nothing(tmp_path):
    train_tiny(tmp_path, "method=source_only", "steps=2", "report=false")
    assert not (tmp_path / "report.html").exists() and not (tmp_path / "images").exists()


@pytest.mark.filterwarnings("error")
def test_figures_draw_any_name_with_no_missing_glyph(tmp_path):
    names = ["$a^{$", "_hidden", "猫", "\U0010fffd", "long " * 20]
    with figures.style(names):
        figure = figures.new_figure(4, 3)
        figures.scatter(figure.subplots(), np.eye(5, 2), np.arange(5), names)
        figures.save(figure, tmp_path / "figure.png")
    shown = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    assert shown[:2] == names[:2] and shown[2] in ("猫", "#2") and shown[3] == "#3" and shown[4].endswith("…")


def test_each_class_shows_its_own_most_and_least_certain_images():
    images = split_of(np.zeros((40, 4, 4, 1), np.uint8), np.zeros(40, int))
    first, empty, last = ends_of_classes(images, np.array([0] * 39 + [2]), np.arange(40) / 40, 3)
    assert [example.name for example in first.surest] == [f"{row}.png" for row in range(38, 32, -1)]
    assert [example.name for example in first.least_sure] == [f"{row}.png" for row in range(5, -1, -1)]
    assert empty == ([], [])
    assert [(example.name, example.truth) for example in last.surest + last.least_sure] == [("39.png", 0)]


@pytest.mark.parametrize(
    ("changes", "tone", "words"),
    [
        ({"target": {"accuracy": 0.9}}, "good", "90.0%, up from 50.0%"),
        ({"target": {"accuracy": 0.4}}, "bad", "40.0%, down from 50.0%"),
        ({"target": {"accuracy": 0.505}}, "neutral", "about the same"),
        ({"target": None}, "neutral", "unknown"),
        ({"target": None, "label_free": {"collapsed": 1}}, "bad", "collapsed"),
    ],
)
def test_the_verdict_says_whether_adapting_helped(run, changes, tone, words):
    found = verdict(
        run.results | {"unadapted": {"accuracy": 0.5}, "label_free": {"collapsed": 0, "effective_classes": 4}} | changes
    )
    assert found.tone == tone
    assert words in found.headline
