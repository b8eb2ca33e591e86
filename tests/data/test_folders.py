import shutil
import weakref

import numpy as np
import pytest
from image_trees import named_labels, write_classes, write_images
from PIL import Image, ImageDraw, ImageFont

from uda_lightning.data import sources
from uda_lightning.data.fonts import bundled_fonts
from uda_lightning.data.holdout import hold_out
from uda_lightning.data.images import read_image
from uda_lightning.data.readers.folders import read_folders, survey
from uda_lightning.data.splits import Shape, Split
from uda_lightning.data.store import Store
from uda_lightning.errors import UdaError

SHAPE = Shape(6, 6, 3)
TARGET = ["a/0.png", "a/1.png", "c/0.png", "loose.JPG"]


@pytest.fixture
def source(tmp_path):
    return write_classes(tmp_path / "labelled", "abc", 10)


@pytest.fixture
def target(tmp_path):
    return write_images(tmp_path / "unlabelled", TARGET)


def everything(split):
    return split.take(np.arange(len(split)))


def test_two_folders_need_no_target_labels_and_subfolders_are_not_taken_for_them(source, target):
    domains = read_folders(SHAPE, str(source), target)
    assert domains.classes == ["a", "b", "c"] and domains.source_names == ["labelled"] and not domains.warnings
    assert domains.target.names.tolist() == TARGET and not domains.target.labelled
    assert domains.target_test is domains.target
    assert (len(domains.source), sorted(domains.source_test.labels)) == (27, [0, 1, 2])
    assert (everything(domains.target) == [read_image(target / name) for name in TARGET]).all()


def test_a_class_that_the_target_lacks_shifts_nothing(source, target):
    domains = read_folders(SHAPE, source, target, target_labels=target)
    assert domains.target.labels.tolist() == [0, 0, 2, -1]


def test_an_unknown_target_class_is_named(source, target):
    write_classes(target, ["zebra"])
    with pytest.raises(UdaError, match="Unknown class 'zebra'"):
        read_folders(SHAPE, source, target, target_labels=target)


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nc/0.png,b\nloose.JPG,c\na/0.png,\n",
        "unlabelled/loose.JPG;c\nunlabelled/c/0.png;b\nlabelled/a/0.png;a\n",
        "D:\\unlabelled\\c\\0.png,b\nD:\\unlabelled\\loose.jpg,c\nD:\\labelled\\a\\0.png,a\n",
    ],
)
def test_a_few_labels_change_neither_the_images_nor_their_order(tmp_path, source, target, text):
    (tmp_path / "truth.csv").write_text(text)
    plain, scored = read_folders(SHAPE, source, target), read_folders(SHAPE, source, target, tmp_path / "truth.csv")
    assert named_labels(scored, scored.target) == {"c/0.png": "b", "loose.JPG": "c"}
    assert scored.target.fingerprint == plain.target.fingerprint and scored.target.names.tolist() == TARGET
    assert scored.source.fingerprint == plain.source.fingerprint and scored.target_test is scored.target


def test_copies_in_class_folders_are_matched_by_content_not_by_name(tmp_path, source, target):
    checked = write_images(tmp_path / "checked", ["b/loose.JPG"])
    shutil.copy(target / "c/0.png", checked / "b/0 (copy).png")
    domains = read_folders(SHAPE, source, target, checked)
    assert named_labels(domains, domains.target) == {"c/0.png": "b"}
    assert "not in the target: b/loose.JPG" in domains.warnings[0]


@pytest.mark.parametrize("labels", ["test", "test/truth.csv"])
def test_labelled_images_outside_the_target_are_a_test_set(tmp_path, source, target, labels):
    write_classes(tmp_path / "test", "ac", 1)
    (tmp_path / "test/truth.csv").write_text("a/0.png,a\nc/0.png,c\n")
    domains = read_folders(SHAPE, source, target, tmp_path / labels)
    assert not domains.target.labelled and len(domains.target) == 4
    assert domains.target_test.labels.tolist() == [0, 2] and "test set" in domains.warnings[0]


def test_numbered_lists_meet_named_folders_either_way(tmp_path, source, target):
    numbers = {"a": 2, "b": 0, "c": 1}
    (source / "list.txt").write_text("".join(f"/x/{c}/{i}.png {n}\n" for c, n in numbers.items() for i in range(10)))
    (tmp_path / "truth.txt").write_text("/x/a/0.png 2\n/x/c/0.png 1\n")
    domains = read_folders(SHAPE, source / "list.txt", target, target)
    assert named_labels(domains, domains.target) == {"a/0.png": "2", "a/1.png": "2", "c/0.png": "1"}
    domains = read_folders(SHAPE, source, target, tmp_path / "truth.txt")
    assert named_labels(domains, domains.target) == {"a/0.png": "a", "c/0.png": "c"}


def test_unreadable_images_are_named_and_labels_stay_aligned(source, target):
    for path in (source / "a/0.png", target / "a/1.png"):
        path.write_text("<html>")
    domains = read_folders(SHAPE, source, target, target)
    assert len(domains.warnings) == 2 and str(target / "a/1.png") in domains.warnings[1]
    for root, split in ((source, domains.source), (target, domains.target)):
        assert all(name[0] == label for name, label in named_labels(domains, split).items())
        assert (everything(split) == [read_image(root / name) for name in split.names]).all()


def test_pooled_sources_match_classes_by_name(tmp_path, target):
    first, second = write_classes(tmp_path / "one", ["cat", "dog"]), write_classes(tmp_path / "two", ["ant", "Dog"])
    domains = read_folders(SHAPE, [first, second], target, holdout=0)
    assert (domains.classes, domains.source_names) == (["cat", "dog", "ant"], ["one", "two"])
    assert domains.source.labels[::4].tolist() == [0, 1, 1, 2] and domains.source.origin[::4].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("names", [["stop/x.png", "yield/x.png", "yield/y.png"], ["stop.png", "yield.png"]])
@pytest.mark.parametrize("shape, stored", [(Shape(6, 8, 1), (12, 16, 4)), (Shape(112, 112, 3), (112, 112, 4))])
def test_one_drawing_per_class_is_a_reference_source(tmp_path, target, names, shape, stored):
    drawings = write_images(tmp_path / "drawings", names)
    domains = read_folders(shape, drawings, target)
    assert domains.classes == ["stop", "yield"] and survey(drawings, target).reference
    assert everything(domains.source).shape == (len(names), *stored)
    assert domains.source_test.fingerprint == domains.source.fingerprint
    assert everything(domains.target).shape[1:] == (shape.height, shape.width, shape.channels)


def test_a_built_in_dataset_is_a_source(tmp_path):
    digits = write_classes(tmp_path / "digits", "37", 1)
    domains = read_folders(SHAPE, "optdigits", digits, digits)
    assert (len(domains.source), len(domains.source_test), domains.target.labels.tolist()) == (1617, 180, [3, 7])


def test_fonts_and_characters_are_a_source(tmp_path, target):
    (tmp_path / "my fonts").mkdir()
    shutil.copy(bundled_fonts("ж")[0], tmp_path / "my fonts")
    domains = read_folders(SHAPE, "fonts", target, characters="ж я ж", fonts=tmp_path / "my fonts")
    assert domains.classes == ["ж", "я"] and set(domains.source.labels) == {0, 1}


def test_bad_sources_are_clear_errors(tmp_path, source, target, monkeypatch):
    def refused(message, *given, **options):
        with pytest.raises(UdaError, match=message):
            read_folders(SHAPE, *given, **options)

    refused("only one class, 'cat'", write_classes(tmp_path / "one", ["cat"]), target)
    refused("Did you mean 'mnist'", "mnst", target)
    refused("no folder or file", source, tmp_path / "nowhere")
    refused("Give data.target", source, None)
    refused("would count as a class", source, source / "a")
    refused("data.source=fonts", source, target, characters="ab")
    refused("holdout", source, target, holdout=10)
    monkeypatch.setattr(sources, "MAX_CLASSES", 2)
    refused("3 classes, over the limit of 2", source, target)


@pytest.mark.parametrize("seed", range(20))
def test_the_hold_out_is_stratified_fixed_and_never_empties_a_class(seed):
    rng = np.random.default_rng(seed)
    counts, share = rng.integers(1, 30, 8), rng.uniform(0, 0.95)
    labels = rng.permutation(np.repeat(np.arange(8), counts))
    split = Split.of(Store(np.zeros((len(labels), 1)), "key"), labels.astype(str), labels)
    train, held = hold_out(split, share)
    assert sorted([*train.rows, *held.rows]) == list(range(len(labels))) and set(train.labels) == set(range(8))
    assert (np.abs(np.bincount(held.labels, minlength=8) - share * counts) <= 1).all()
    assert hold_out(split, share)[1].fingerprint == held.fingerprint


class Lazy:
    """Makes each image when asked, and notes how many are alive at once."""

    classes = ("dark", "light")

    def __init__(self, convert, count=200):
        self.convert, self.count, self.made, self.most_alive = convert, count, [], 0

    def __len__(self):
        return self.count

    def __getitem__(self, row):
        image = self.convert(np.full((5, 9, 3), (row, 0, 255), np.uint8))
        self.made.append(weakref.ref(image))
        self.most_alive = max(self.most_alive, sum(made() is not None for made in self.made))
        return image, np.int64(row % 2)


def as_tensor(array):
    import torch

    return torch.from_numpy(array).permute(2, 0, 1) / 255


@pytest.mark.parametrize("convert", [Image.fromarray, np.array, lambda array: array / 255, as_tensor])
def test_a_lazy_dataset_is_read_without_being_loaded_whole(convert):
    labelled, unlabelled = Lazy(convert), Lazy(convert, 5)
    domains = read_folders(SHAPE, labelled, unlabelled)
    assert labelled.most_alive <= 3
    assert domains.classes == ["dark", "light"] and not domains.target.labelled
    assert (everything(domains.source)[:, 0, 0] == [(row, 0, 255) for row in domains.source.rows]).all()
    assert (domains.source.labels == domains.source.rows % 2).all()
    assert read_folders(SHAPE, labelled, unlabelled, unlabelled).target_test.labels.tolist() == [0, 1, 0, 1, 0]


def test_a_data_loader_over_a_subset_keeps_class_names_and_normalising_is_noticed(target):
    from torch.utils.data import DataLoader, Subset

    loader = DataLoader(Subset(Lazy(lambda array: as_tensor(array) - 0.5), range(10)), batch_size=4)
    domains = read_folders(SHAPE, loader, target, holdout=0)
    assert (domains.classes, len(domains.source)) == (["dark", "light"], 10)
    assert "normalisation" in domains.warnings[0]


def test_the_survey_tells_scanned_characters_from_photos_and_fills_no_store(tmp_path, source, monkeypatch):
    monkeypatch.setenv("UDA_CACHE_DIR", str(tmp_path / "cache"))
    scans, shaded = tmp_path / "scans", tmp_path / "shaded"
    for folder in (scans, shaded):
        folder.mkdir()
    for letter in "aBgK47":
        scan = Image.new("L", (200, 220), 230)
        ImageDraw.Draw(scan).text((50, 20), letter, 30, ImageFont.load_default(140))
        scan.save(scans / f"{letter}.jpg")
        product = Image.new("L", (200, 200), 255)
        product.paste(Image.linear_gradient("L").resize((120, ord(letter))), (40, 40))
        product.save(shaded / f"{letter}.jpg")
    found = survey(source, scans, target_labels="never opened")
    assert (found.classes, found.reference) == (3, False)
    assert (found.source.count, found.source.side, found.source.colour, found.source.glyphs) == (30, 6, 1, 0)
    assert (found.target.count, found.target.side, found.target.colour, found.target.glyphs) == (6, 200, 0, 1)
    assert survey(source, shaded).target.glyphs < 0.5
    assert not (tmp_path / "cache").exists()
