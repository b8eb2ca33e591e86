import csv
import random
import unicodedata

import numpy as np
import pytest

from uda_lightning.data.class_names import ClassIndex, in_order
from uda_lightning.data.listing import find_images, list_images, list_labelled
from uda_lightning.errors import UdaError

PETS = {"cat/a 1.jpg": "cat", "cat/é,x.JPG": "cat", "dog/犬.png": "big dog"}


def touch(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def labelled(path):
    listing = list_labelled(path)
    return dict(zip(listing.names, listing.labels, strict=True))


def table(folder, text, name="labels.csv"):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(text.encode())
    return folder / name


def test_hidden_files_and_folders_change_nothing_even_under_a_hidden_parent(tmp_path):
    junk = ["cat/._a 1.jpg", ".ipynb_checkpoints/x.png", "cat/.thumbs/x.png", "__MACOSX/cat/x.jpg", "dog/Thumbs.db"]
    root = touch(tmp_path / ".cache" / "pets", [*PETS, *junk])
    assert labelled(root) == {name: name[:3] for name in PETS}


def test_links_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, ["elsewhere/1.jpg", "pets/dog/2.jpg", "neighbour/3.jpg"])
    (tmp_path / "pets/cat").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "pets")
    (tmp_path / "pets/dog/up").symlink_to(tmp_path)
    assert find_images(tmp_path / "pets") == ["cat/1.jpg", "dog/2.jpg"]


def test_class_folders_may_be_wrapped_and_nested_and_strays_are_named(tmp_path):
    touch(tmp_path, ["images/cat/day/1.jpg", "images/dog/2.jpg", "images/cover.png"])
    assert labelled(tmp_path) == {"images/cat/day/1.jpg": "cat", "images/dog/2.jpg": "dog"}
    assert "cover.png" in list_labelled(tmp_path).warnings[0]


@pytest.mark.parametrize(
    "names, message",
    [
        ([], "It is empty"),
        (["photos.zip"], r"holds photos\.zip"),
        (["IMG_0001.jpg", "IMG_0002.jpg"], "have no labels"),
        ([f"{number}.jpg" for number in range(200)], "have no labels"),
        (["1.jpg", "2.jpg", "labels.csv"], r"If labels\.csv holds them"),
        (["1.jpg", "2.jpg", "old/3.jpg"], "outside class folders"),
        (["train/cat/1.jpg", "val/cat/2.jpg"], "splits rather than classes.*train"),
    ],
)
def test_a_wrong_source_folder_says_what_was_expected(tmp_path, names, message):
    with pytest.raises(UdaError, match=message):
        list_labelled(touch(tmp_path, names))


@pytest.mark.parametrize(
    "text",
    [
        'path,label\ncat/a 1.jpg,cat\n"cat/é,x.JPG",cat\ndog/犬.png,big dog\n',
        "\ufeffPets;\r\n;\r\nClass;File Name\r\ncat;cat\\a 1.jpg\r\n\r\ncat;cat\\é,x.JPG\r\nbig dog;dog\\犬.png\r\n3;",
        "sep=;\nC:\\Users\\me\\cat\\a 1.jpg;cat\nC:\\Users\\me\\cat\\é,x.JPG;cat\nC:\\Users\\me\\dog\\犬.png;big dog",
        "no\tLABEL\tnote\tpath\n1\tcat\t\t./cat/a 1.jpg\n2\t cat \tsure\tcat/é,x.JPG\n3\tbig dog\t\tdog/犬.png\n",
        "# my pets\n/data/cat/a 1.jpg cat\n/data/cat/é,x.JPG   cat\n# the dog\n/data/dog/犬.png\tbig dog\n",
        'image,label\nA 1.JPG,cat\n"e\u0301,x.jpg",cat\n犬.png,big dog\n',
        "id;label\na 1;cat\né,x;cat\n犬;big dog\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert labelled(table(touch(tmp_path, PETS), text)) == PETS


def test_a_list_beside_the_image_folders_finds_them(tmp_path):
    path = table(touch(tmp_path, PETS), "/home/other/cat/a 1.jpg 0\ndog/犬.png 1\n", "lists/train.txt")
    assert labelled(path) == {f"{tmp_path}/cat/a 1.jpg": "0", f"{tmp_path}/dog/犬.png": "1"}


def test_our_predictions_read_back_as_labels(tmp_path):
    touch(tmp_path, ["-1.png", "=2.png", "'3.png"])
    path = table(tmp_path, "path,label,confidence\n'-1.png,'+,0.9\n'=2.png,'@home,0.8\n'3.png,#,0.7\n")
    assert labelled(path) == {"-1.png": "+", "=2.png": "@home", "'3.png": "#"}


def test_spellings_of_one_label_are_joined_but_letters_keep_their_case(tmp_path):
    touch(tmp_path, [f"{number}.png" for number in range(5)])
    listing = list_labelled(table(tmp_path, "0.png,Cat\n1.png,cat\n2.png,cat\n3.png,A\n4.png,a\n"))
    assert listing.labels == ["cat", "cat", "cat", "A", "a"]
    assert "Cat -> cat" in listing.warnings[0]


def test_a_missing_file_is_named_and_its_namesake_is_not_taken(tmp_path):
    touch(tmp_path, [*PETS, "other/cat/9.jpg"])
    listing = list_labelled(table(tmp_path, "cat/a 1.jpg;cat\ncat/9.jpg;cat\ndog/犬.png;dog\ncat/é,x.JPG;\n"))
    assert listing.names == ["cat/a 1.jpg", "dog/犬.png"]
    assert "é,x.JPG" in listing.warnings[0] and "cat/9.jpg (line 2)" in listing.warnings[1]


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "lists no images"),
        ("a/1.jpg\nb/1.jpg\n", "no labels"),
        ("path,kind,owner\na/1.jpg,cat,me\n", "path, kind, owner.*Head that column 'label'"),
        ("path,label,Label\na/1.jpg,cat,dog\n", "more than one column"),
        ("a/1.jpg,cat\na/1.jpg,dog\n", "line 2.*'dog' here and 'cat' above"),
        ("1.jpg,cat\n", r"could be a/1\.jpg, b/1\.jpg"),
        ("c/2.jpg,cat\n", r"do not exist: c/2\.jpg"),
        ('path,label\na/1.jpg,"cat\nb/1.jpg,dog\n', "quote left open"),
        ("path,label\na/1.jpg,cat, small\n", "line 2: more cells"),
    ],
)
def test_an_unclear_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(UdaError, match=message):
        list_labelled(table(touch(tmp_path, ["a/1.jpg", "b/1.jpg"]), text))


def test_another_encoding_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "labels.csv").write_bytes("é.jpg,cat".encode("cp1252"))
    with pytest.raises(UdaError, match="CSV UTF-8"):
        list_labelled(tmp_path / "labels.csv")


def test_a_target_table_needs_no_labels_and_yields_none(tmp_path):
    touch(tmp_path, PETS)
    for text in ("\n".join(PETS), "\n".join(f"{name};x;y" for name in PETS)):
        listing = list_images(table(tmp_path, text))
        assert (listing.names, listing.labels) == (list(PETS), [])


@pytest.mark.parametrize("seed", range(60))
def test_any_written_table_reads_back(tmp_path, seed):
    rng = random.Random(seed)

    def word():
        return "".join([rng.choice("abc"), *rng.choices("xyé猫が7 ,;'#&(-", k=rng.randint(0, 6)), "z"])

    classes = [f"{word()}{number}" for number in range(3)]
    truth = {f"{word()}/{word()}{n}{rng.choice(['.jpg', '.PNG'])}": rng.choice(classes) for n in range(12)}
    on_disk = rng.choice(["NFC", "NFD"])
    touch(tmp_path, [unicodedata.normalize(on_disk, name) for name in truth])
    prefix, slash = rng.choice([("", "/"), ("/home/other/", "/"), ("D:/my data/", "\\"), (f"{tmp_path}/", "/")])
    rows = [[(prefix + name).replace("/", slash), label] for name, label in truth.items()]
    rng.shuffle(rows)
    with (tmp_path / "table").open("w", newline="", encoding=rng.choice(["utf-8", "utf-8-sig"])) as file:
        if seed % 4:
            rows = rng.choice([[], [["PATH", "Label"]], [["Survey", ""], ["", ""], ["file", "class"]]]) + rows
            order = rng.choice([1, -1])
            csv.writer(file, delimiter=rng.choice(",;\t")).writerows(row[::order] for row in rows)
        else:
            file.writelines(f"{path} {label}\n" for path, label in rows)
    found = labelled(tmp_path / "table")
    assert {unicodedata.normalize("NFC", name): label for name, label in found.items()} == truth


@pytest.mark.parametrize("seed", range(20))
def test_any_subset_of_classes_keeps_its_numbers(seed):
    rng = random.Random(seed)
    pool = ["a", "A", "Back_Pack", "café", "がぎ", "007", "10", "2", "-1", "1", "Aa", "AA", "+", "-", "1-2", "12"]
    classes = in_order(rng.sample(pool, 10))
    retyped = {"Back_Pack": "back pack", "007": "7", "10": "10.0"}
    chosen = rng.choices(range(10), k=15)
    labels = [unicodedata.normalize("NFD", retyped.get(classes[number], classes[number])) for number in chosen]
    assert np.array_equal(ClassIndex(classes).numbers(labels, "target"), chosen)
    for absent in set(pool) - set(classes) - {"Aa", "AA"}:
        assert ClassIndex(classes).find(absent) is None
