import os

import numpy as np
import pytest
from image_trees import named_labels, write_classes, write_images

from uda_lightning.data.open_set import open_split
from uda_lightning.data.readers.folders import read_folders
from uda_lightning.data.readers.photos import BENCHMARKS, CALTECH_10, VISDA_12, list_domain, read_photos
from uda_lightning.data.splits import Shape
from uda_lightning.errors import UdaError
from uda_lightning.files import data_root

SHAPE = Shape(4, 4, 3)
OTHERS = [f"{letter}_thing" for letter in "abcdefghijklmnopqrstu"]
VLCS = ["bird", "car", "chair", "dog", "person"]


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("UDA_DATA_ROOT", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(
    "dataset, layout, folders, names",
    [
        ("office31", "office31/{}/images", ("amazon", "dslr"), ("amazon", "DSLR")),
        ("office31", "Office-31/{}", ("amazon", "webcam"), ("A", "W")),
        ("office31", "office/domain_adaptation_images/{}/images", ("dslr", "webcam"), ("dslr", "webcam")),
        ("office_home", "OfficeHomeDataset_10072016/{}", ("Art", "Real World"), ("art", "real_world")),
        ("office_home", "office-home/images/{}", ("Clipart", "Real_World"), ("Clipart", "Real World")),
        ("office_home", "office_home/{}", ("product", "real_world"), ("Pr", "RealWorld")),
        ("pacs", "PACS/kfold/{}", ("photo", "art_painting"), ("photo", "Art Painting")),
        ("pacs", "pacs/images/{}", ("cartoon", "sketch"), ("cartoon", "sketch")),
        ("pacs", "PACS/{}", ("cartoon", "sketch"), ("cartoon", "sketch")),
        ("vlcs", "VLCS/{}", ("Caltech101", "VOC2007"), ("caltech", "pascal")),
        ("visda", "visda-2017/{}", ("train", "validation"), ("synthetic", "real")),
        ("visda", "visda17/{}", ("train", "validation"), (None, "validation")),
    ],
)
def test_each_layout_loads_and_a_missing_class_shifts_nothing(root, dataset, layout, folders, names):
    write_classes(root / layout.format(folders[0]), ["bus", "car", "train"])
    write_classes(root / layout.format(folders[1]), ["bus", "train", ".ipynb_checkpoints"], 2)
    domains = read_photos(SHAPE, dataset, *names, holdout=0.25)
    assert domains.classes == ["bus", "car", "train"] and domains.target.labels.tolist() == [0, 0, 2, 2]
    assert (len(domains.source), len(domains.source_test)) == (9, 3) and domains.target_test is domains.target
    assert "has 3 classes" in domains.warnings[0]


def test_all_other_domains_are_pooled_and_tasks_share_their_stores(root):
    for domain in ("art_painting", "cartoon", "photo", "sketch"):
        write_classes(root / "pacs/kfold" / domain, ["dog", "horse"])
    pooled, single = read_photos(SHAPE, "pacs", None, "photo"), read_photos(SHAPE, "pacs", ["photo"], "sketch")
    assert pooled.source_names == ["art_painting", "cartoon", "sketch"]
    assert np.bincount(pooled.source.origin).tolist() == [7, 7, 7]
    assert pooled.source.stores[2].key == single.target.stores[0].key
    assert pooled.target.stores[0].key == single.source.stores[0].key


@pytest.mark.parametrize("lists", ["pacs/splits", "lists/pacs_full"])
def test_pacs_follows_its_official_lists(root, lists):
    for domain in ("photo", "sketch"):
        write_classes(root / "pacs/images" / domain, ["dog", "horse"], 2)
    (root / lists).mkdir(parents=True)
    (root / lists / "photo_train_kfold.txt").write_text("photo/dog/1.png 1\nphoto/horse/0.png 2\n")
    (root / lists / "photo_crossval_kfold.txt").write_text("photo/dog/0.png 1\nphoto/horse/1.png 2\n")
    domains = read_photos(SHAPE, "pacs", "photo", "sketch")
    assert named_labels(domains, domains.source) == {"dog/1.png": "dog", "horse/0.png": "horse"}
    assert named_labels(domains, domains.source_test) == {"dog/0.png": "dog", "horse/1.png": "horse"}


@pytest.mark.parametrize("parts", [{"full": 3}, {"train": 2, "crossval": 1}, {"full": 3, "train": 2, "crossval": 1}])
def test_vlcs_with_fixed_parts_trains_on_one_and_tests_on_the_other(root, parts):
    for domain in ("LABELME", "SUN"):
        for part, count in {**parts, "test": 1}.items():
            write_classes(root / "VLCS" / domain / part, "01234", count)
    domains = read_photos(SHAPE, "vlcs", "LabelMe", "SUN09", holdout=0)
    assert domains.classes == VLCS and len(domains.source) == 15 and not domains.warnings
    assert named_labels(domains, domains.target) == {f"test/{n}/0.png": name for n, name in enumerate(VLCS)}


@pytest.mark.parametrize(
    "text, labels", [("trunk02/b.jpg 4\ntrunk01/a.jpg 11\n", [11, 4]), ("trunk01/a.jpg\n", [-1, -1])]
)
def test_visda_test_images_take_their_labels_from_the_list(root, text, labels):
    write_classes(root / "visda/train", VISDA_12, 1)
    write_images(root / "visda/test", ["trunk01/a.jpg", "trunk02/b.jpg"]).joinpath("image_list.txt").write_text(text)
    assert read_photos(SHAPE, "visda", None, "test").target.labels.tolist() == labels


def test_visda_open_keeps_unknown_images_out_of_the_source(root):
    for domain in ("train", "validation"):
        write_classes(root / "visda_open" / domain, [*VISDA_12, "unknown"], 1)
    domains = read_photos(SHAPE, "visda_open", "train", "validation")
    assert domains.open_set and domains.classes == [*VISDA_12, "unknown"] and not domains.warnings
    assert domains.source.labels.tolist() == list(range(12)) and domains.target.labels.tolist() == list(range(13))


def test_office_caltech_keeps_ten_classes_whatever_their_spelling(root):
    write_classes(root / "office31/amazon/images", [*CALTECH_10, *OTHERS], 1)
    write_classes(root / "office_caltech_10/caltech10", ["backpack", *CALTECH_10[1:5], "laptop", *CALTECH_10[6:]], 1)
    domains = read_photos(SHAPE, "office_caltech", "caltech", "amazon")
    assert domains.classes == list(CALTECH_10) and not domains.warnings and not domains.open_set
    assert domains.source.labels.tolist() == domains.target.labels.tolist() == list(range(10))


@pytest.mark.parametrize("known", [10, 20])
def test_open_set_office_follows_the_osbp_protocol(root, known):
    for domain in ("amazon", "webcam"):
        write_classes(root / "office31" / domain, [*CALTECH_10, *OTHERS], 1)
    domains = read_photos(SHAPE, "office31", "amazon", "webcam", known=known)
    kept = [*CALTECH_10, *OTHERS][:known]
    assert domains.open_set and domains.classes == [*kept, "unknown"] and domains.target_test is domains.target
    in_source = {f"{name}/0.png": name for name in kept}
    assert named_labels(domains, domains.source) == in_source
    assert named_labels(domains, domains.target) == in_source | {f"{name}/0.png": "unknown" for name in OTHERS[10:]}


def test_any_problem_can_be_opened(tmp_path):
    source, target = write_classes(tmp_path / "source", "abcd"), write_classes(tmp_path / "target", "acd", 1)
    closed = read_folders(SHAPE, source, write_images(target, ["z.png"]), target, holdout=0.25)
    domains = open_split(closed, 2)
    assert domains.classes == ["a", "b", "unknown"] and domains.target.labels.tolist() == [0, 2, 2, -1]
    assert set(domains.source.labels) == set(domains.source_test.labels) == {0, 1}
    assert domains.target.fingerprint == closed.target.fingerprint


@pytest.mark.parametrize(
    "arguments, message",
    [
        (("office31", "amazon", "webcan"), "Did you mean 'webcam'"),
        (("office31", ["dslr", "Webcam"], "webcam"), "must differ from the target"),
        (("office13", "amazon", "webcam"), "Did you mean 'office31'"),
        (("pacs", None, "sketch", 0.1, 7), "from 1 to 6"),
        (("office_home", "art", "product"), "Get the dataset from http://hemanthdv.*office_home.art holds"),
    ],
)
def test_mistakes_are_named_with_their_remedy(root, arguments, message):
    with pytest.raises(UdaError, match=message):
        read_photos(SHAPE, *arguments)


@pytest.mark.parametrize(
    "dataset, folder, classes, counts",
    [
        ("office31", "office31", 31, {"amazon": 2817, "dslr": 498, "webcam": 795}),
        ("office_caltech", "office31/caltech", 10, {"caltech": 1123}),
        ("pacs", "pacs", 7, {"art_painting": 2048, "cartoon": 2344, "photo": 1670, "sketch": 3929}),
    ],
)
def test_real_copies_have_the_published_counts(dataset, folder, classes, counts):
    if "UDA_DATA_ROOT" not in os.environ or not (data_root() / folder).is_dir():
        pytest.skip(f"UDA_DATA_ROOT has no {folder}")
    for domain, count in counts.items():
        listing = list_domain(BENCHMARKS[dataset], domain)
        assert (len(listing), len(set(listing.labels))) == (count, classes)
