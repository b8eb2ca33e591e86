import bz2
import gzip
import os
import pickle
import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from uda_lightning.data import download
from uda_lightning.data.arrays import fit
from uda_lightning.data.fonts import bundled_fonts, font_dataset, render
from uda_lightning.data.readers import cifar_stl, digits, signs
from uda_lightning.data.readers.builtin import BUILTIN
from uda_lightning.data.readers.cifar_stl import read_cifar_stl
from uda_lightning.data.readers.digits import read_digits
from uda_lightning.data.readers.signs import read_signs
from uda_lightning.data.splits import Shape
from uda_lightning.errors import UdaError

GREY, COLOUR = Shape(32, 32, 1), Shape(32, 32, 3)
REAL_ROOT = Path(os.environ.get("UDA_DATA_ROOT") or "absent").expanduser()
TEN = np.arange(10)


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def offline(*args, **kwargs):
        raise OSError("offline")

    monkeypatch.setattr(download, "urlopen", offline)


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("UDA_DATA_ROOT", str(tmp_path))
    return tmp_path


def picture(size, channels=3):
    """Black at the left, white at the top right and darker below, so that a flip or a transposition shows."""
    y, x = (np.mgrid[:size, :size] + 0.5) / size
    grey = np.clip(2 * x - 0.5, 0, 1) * np.clip(1.25 - y, 0, 1)
    return np.rint(grey * 255).astype(np.uint8)[..., None].repeat(channels, -1)


def pixels(split):
    return split.take(np.arange(len(split)))


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    else:
        path.write_bytes(content)


def write_mnist(root, labels=TEN, suffix=""):
    for split in ("train", "t10k"):
        for kind, array in (("images-idx3", np.stack([picture(28)[..., 0]] * len(labels))), ("labels-idx1", labels)):
            raw = np.array([0x800 + array.ndim, *array.shape], ">u4").tobytes() + array.astype(np.uint8).tobytes()
            put(root / f"MNIST/raw/{split}-{kind}-ubyte{suffix}", gzip.compress(raw, 1) if suffix else raw)


def write_usps(root, labels=TEN):
    values = " ".join(f"{number}:{value / 127.5 - 1:.4f}" for number, value in enumerate(picture(16, 1).ravel(), 1))
    raw = b"".join(bz2.compress(f"{label + 1} {values} \n".encode()) for label in TEN) * (len(labels) // 10)
    for name in ("usps.bz2", "usps.t.bz2"):
        put(root / name, raw)


def write_svhn(root, prefix="", zero=10):
    for split in ("train", "test"):
        content = {"X": np.stack([picture(32)] * 10, -1), "y": np.array([zero, *TEN[1:]])[:, None]}
        savemat(root / f"{prefix}{split}_32x32.mat", content)


def write_syndigits(root):
    write_svhn(root, "synth_", zero=0)


def write_cifar(root, image=None):
    planes = (picture(32) if image is None else image).transpose(2, 0, 1).ravel()
    batch = pickle.dumps({"data": np.stack([planes] * 10), "labels": TEN.tolist()}, protocol=3)
    for name in [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]:
        put(root / "cifar-10-batches-py" / name, batch.replace(b"numpy._core", b"numpy.core"))


def write_stl(root, image=None):
    for split in ("train", "test"):
        put(root / f"stl10_binary/{split}_X.bin", (picture(96) if image is None else image).T.tobytes() * 10)
        put(root / f"stl10_binary/{split}_y.bin", bytes(range(1, 11)))


def write_gtsrb(root, training="Final_Training/Images"):
    framed = np.pad(picture(40), ((5, 7), (6, 8), (0, 0)), constant_values=200)
    header, row = "Filename;Width;Height;Roi.X1;Roi.Y1;Roi.X2;Roi.Y2;ClassId\r\n", "{};54;52;6;5;45;44;{}\r\n"
    for label in range(43):
        folder = root / f"gtsrb/GTSRB/{training}/{label:05d}"
        put(folder / "00000_00000.ppm", framed)
        put(folder / f"GT-{label:05d}.csv", (header + row.format("00000_00000.ppm", label)).encode())
    put(root / "gtsrb/GTSRB/Final_Test/Images/00000.ppm", framed)
    put(root / "gtsrb/GT-final_test.csv", (header + row.format("00000.ppm", 16)).encode())


def write_synsigns(root):
    folder = root / "synsigns/synthetic_data"
    for number in range(100):
        put(folder / f"train/{number}.png", picture(40))
    put(folder / "train_labelling.txt", "".join(f"train/{n}.png {n % 43} 0\n" for n in range(100)).encode())


WRITERS = {
    "mnist": write_mnist,
    "usps": write_usps,
    "svhn": write_svhn,
    "syndigits": write_syndigits,
    "cifar": write_cifar,
    "stl": write_stl,
    "gtsrb": write_gtsrb,
    "synsigns": write_synsigns,
}


@pytest.mark.parametrize("name", WRITERS)
def test_one_picture_reads_alike_from_every_native_format(root, name):
    WRITERS[name](root)
    for shape in (COLOUR, Shape(20, 20, 1)):
        dataset = BUILTIN[name](shape)
        for images in (pixels(dataset.train), pixels(dataset.test)):
            assert (images.dtype, images.shape[1:]) == (np.uint8, (shape.height, shape.width, shape.channels))
            assert (images.min(), images.max()) == (0, 255)
            assert np.abs(images.astype(int) - picture(shape.height, shape.channels)).max() <= 8
    assert dataset.train.labels[:10].tolist() == TEN.tolist()


@pytest.mark.parametrize("shape", [Shape(12, 20, 3), Shape(50, 40, 1)])
def test_resizing_agrees_with_pillow(shape):
    image = np.random.default_rng(0).integers(0, 256, (32, 28, 3), np.uint8)
    expected = Image.fromarray(image).resize((shape.width, shape.height), Image.Resampling.BILINEAR)
    expected = np.atleast_3d(expected.convert("L") if shape.channels == 1 else expected)
    assert np.abs(next(fit(image[None], shape))[0].astype(int) - expected).max() <= 1


def test_addresses_and_checksums_are_torchvisions():
    from torchvision import datasets

    ours = [*digits.MNIST["train"], *digits.MNIST["test"]]
    assert [(remote.name, remote.md5) for remote in ours] == datasets.MNIST.resources
    for remotes, theirs in ((digits.USPS, datasets.USPS), (digits.SVHN, datasets.SVHN)):
        assert all([r.name, r.md5] == theirs.split_list[split][1:] for split, r in remotes.items())
    assert (cifar_stl.CIFAR.md5, cifar_stl.STL.md5) == (datasets.CIFAR10.tgz_md5, datasets.STL10.tgz_md5)
    source = Path(datasets.gtsrb.__file__).read_text()
    assert all(r.name in source and r.md5 in source for r in (signs.TRAINING, signs.TEST_IMAGES, signs.TEST_LABELS))


def test_mnist_reads_from_gzip_files_put_in_place(root):
    write_mnist(root, suffix=".gz")
    assert digits.mnist(GREY).test.names[4] == "mnist/test/00004"


def test_a_warm_start_parses_nothing_and_a_changed_file_is_noticed(root, monkeypatch):
    write_mnist(root)
    cold = digits.mnist(GREY).train
    with monkeypatch.context() as patch:
        patch.setattr(digits, "_parse_idx", lambda *files: pytest.fail("parsed again"))
        warm = digits.mnist(GREY).train
    assert (warm.fingerprint, warm.labels.tolist()) == (cold.fingerprint, cold.labels.tolist())
    write_mnist(root, TEN[::-1])
    relabelled = digits.mnist(GREY).train
    assert (relabelled.fingerprint, relabelled.labels.tolist()) == (cold.fingerprint, TEN[::-1].tolist())


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("mnist", "MNIST/raw/train-images-idx3-ubyte"),
        ("usps", "usps.t.bz2"),
        ("svhn", "train_32x32.mat"),
        ("cifar", "cifar-10-batches-py/data_batch_3"),
        ("stl", "stl10_binary/test_y.bin"),
        ("gtsrb", "gtsrb/GTSRB/Final_Test/Images/00000.ppm"),
        ("gtsrb", "gtsrb/GT-final_test.csv"),
        ("synsigns", "synsigns/synthetic_data/train/7.png"),
    ],
)
def test_a_damaged_or_missing_file_is_named(root, name, file):
    WRITERS[name](root)
    path = root / file
    for content in (path.read_bytes()[: path.stat().st_size // 2 - 1], b"<html>Not found</html>", None):
        path.unlink() if content is None else path.write_bytes(content)
        with pytest.raises(UdaError, match=f"{path.name}|GTSRB_Final_Test_GT.zip" if content is None else path.name):
            BUILTIN[name](GREY)


@pytest.mark.parametrize("name", [*WRITERS, "pictograms"])
def test_an_absent_dataset_says_where_to_put_it(root, name):
    with pytest.raises(UdaError, match=str(root)):
        BUILTIN[name](GREY)


def test_wrong_options_are_refused_before_any_download(root):
    with pytest.raises(UdaError, match="Did you mean 'mnist'"):
        read_digits(GREY, "svhn", "mnsit")
    with pytest.raises(UdaError, match="Did you mean 'small'"):
        read_digits(GREY, "usps", "mnist", "smal")
    with pytest.raises(UdaError, match="mnist and usps only"):
        read_digits(GREY, "svhn", "mnist", "small")
    with pytest.raises(UdaError, match="Did you mean 'pictograms'"):
        read_signs(GREY, "pictogram")
    assert not list(root.iterdir())


def test_the_small_protocol_is_fixed_and_blind_to_labels(root):
    write_usps(root, np.arange(1900) % 10)
    chosen = []
    for seed in range(2):
        np.random.seed(seed)
        write_mnist(root, np.random.randint(0, 10, 2100))
        domains = read_digits(Shape(8, 8, 1), "usps", "mnist", "small")
        assert (len(domains.source), len(domains.target)) == (1800, 2000)
        assert domains.target_test is domains.target
        chosen.append(domains.target.names.tolist())
    assert chosen[0] == chosen[1]


def test_optdigits_is_scikit_learns_and_needs_no_data_root(root):
    from sklearn.datasets import load_digits

    domains, expected = read_digits(Shape(8, 8, 1), "fonts", "optdigits"), load_digits()
    np.testing.assert_allclose(pixels(domains.target)[..., 0], expected.images * 255 / 16, atol=0.5)
    np.testing.assert_array_equal(domains.target.labels, expected.target)
    assert domains.target_test is domains.target
    assert len(read_digits(Shape(8, 8, 1), "optdigits", "fonts").source_test) == 0


def test_fonts_are_light_on_dark_fill_the_frame_and_are_held_out_whole():
    glyphs, dataset = render(digits.CLASSES, None, GREY), digits.fonts(GREY)
    images = glyphs.store.read()[..., 0]
    assert len(set(glyphs.fonts)) == 21
    assert (images.any(2).all(1) | images.any(1).all(1)).all()
    assert np.median(images[:, 0, 0]) == 0 and images.max((1, 2)).min() > 200
    assert set(glyphs.fonts[dataset.train.rows]).isdisjoint(glyphs.fonts[dataset.test.rows])
    assert set(dataset.train.labels) == set(dataset.test.labels) == set(TEN)


def test_other_scripts_use_only_the_fonts_that_have_them():
    named = {file.stem: file for file in bundled_fonts("a")}
    glyphs = render(["ж", "ა", "7", "e\u0301"], [named["cmr10"], named["DejaVuSans"]], Shape(24, 30, 3))
    assert glyphs.store.shape[1:] == (24, 30, 3)
    assert set(zip(glyphs.fonts, glyphs.labels, strict=True)) == {(0, 2), (1, 0), (1, 1), (1, 2), (1, 3)}
    # The seventh font is the only one with this letter, so it must stay in training.
    assert set(font_dataset("7ж", [named["cmr10"]] * 6 + [named["DejaVuSans"]], GREY).train.labels) == {0, 1}


def test_thickening_keeps_a_dense_glyph_legible():
    font = next(file for file in bundled_fonts("䷀") if file.stem == "DejaVuSans")
    middles = render("䷀", [font], Shape(64, 64, 1)).store.read()[:, :, 32, 0] > 127
    assert (np.diff(np.pad(middles, ((0, 0), (1, 1)))).sum(1) == 2 * 6).all()  # six bars stay six


@pytest.mark.parametrize(
    ("characters", "fonts", "message"),
    [("a漢", None, "glyph for '漢'"), ("a ", None, "glyph for ' '"), ("aa", None, "once"), ("a", [__file__], "font")],
)
def test_what_cannot_be_drawn_is_explained(characters, fonts, message):
    with pytest.raises(UdaError, match=message):
        render(characters, fonts, GREY)


def test_signs_prefer_the_full_release_and_flag_the_smaller_one(root):
    write_synsigns(root)
    write_gtsrb(root, "Training")
    domains = read_signs(COLOUR, "synsigns")
    assert "Final_Training" in domains.warnings[0]
    assert len(set(domains.classes)) == 43 and domains.classes[14] == "stop"
    assert domains.target_test.labels.tolist() == [16]
    assert (len(domains.source), len(domains.source_test)) == (98, 2)
    assert set(domains.source.names).isdisjoint(domains.source_test.names)

    write_gtsrb(root / "elsewhere")
    shutil.make_archive(root / "gtsrb/GTSRB_Final_Training_Images", "zip", root / "elsewhere/gtsrb")
    domains = read_signs(COLOUR, "synsigns")
    assert not domains.warnings
    assert domains.target.names[1] == "gtsrb/GTSRB/Final_Training/Images/00001/00000_00000.ppm"


def test_pictograms_keep_their_transparency_and_aspect(root):
    write_gtsrb(root)
    for label in range(43):
        drawing = np.full((50, 100, 4), (label, 0, 0, 255), np.uint8)
        drawing[0, 0] = 0
        put(root / "sign_pictograms" / (f"{label}.png" if label % 2 else f"{label:05d}/drawing.png"), drawing)
    domains = read_signs(GREY, "pictograms")
    images = pixels(domains.source)
    assert images.shape == (43, 64, 64, 4)
    assert images[:, 32, 32, 0].tolist() == domains.source.labels.tolist() == domains.source_test.labels.tolist()
    assert np.flatnonzero(images[0, :, 32, 3]).tolist() == list(range(16, 48))


def test_cifar_and_stl_share_nine_classes_and_their_colours(root):
    write_cifar(root, np.full((32, 32, 3), (200, 100, 0), np.uint8))
    write_stl(root, np.full((96, 96, 3), (200, 100, 0), np.uint8))
    domains = read_cifar_stl(COLOUR)
    assert domains.classes == ["airplane", "car", "bird", "cat", "deer", "dog", "horse", "ship", "truck"]
    assert domains.source_test.rows.tolist() == [0, 1, 2, 3, 4, 5, 7, 8, 9]
    assert domains.source_test.labels.tolist() == [0, 1, 2, 3, 4, 5, 6, 7, 8]
    assert domains.target.rows.tolist() == [0, 1, 2, 3, 4, 5, 6, 8, 9]
    assert domains.target.labels.tolist() == [0, 2, 1, 3, 4, 5, 6, 7, 8]
    assert (pixels(domains.source) == (200, 100, 0)).all() and (pixels(domains.target) == (200, 100, 0)).all()


def test_a_cifar_batch_may_hold_only_arrays(root):
    write_cifar(root)
    put(root / "cifar-10-batches-py/test_batch", pickle.dumps(Fraction(1, 2)))
    with pytest.raises(UdaError, match="Fraction"):
        BUILTIN["cifar"](COLOUR)


@pytest.mark.parametrize(
    ("name", "file", "train", "test", "commonest"),
    [
        ("mnist", "MNIST/raw", 60_000, {10_000}, "1"),
        ("usps", "usps.bz2", 7_291, {2_007}, "0"),
        ("svhn", "train_32x32.mat", 73_257, {26_032, 1_952}, "1"),  # the official test split, or a part of it
        ("gtsrb", "gtsrb/GTSRB/Final_Training", 39_209, {12_630}, "speed limit 50"),
    ],
)
def test_real_data(name, file, train, test, commonest):
    if not (REAL_ROOT / file).exists():
        pytest.skip(f"UDA_DATA_ROOT has no {file}")
    dataset = BUILTIN[name](GREY)
    assert len(dataset.train) == train and len(dataset.test) in test
    assert len(set(dataset.train.labels)) == len(set(dataset.test.labels)) == len(dataset.classes)
    assert dataset.classes[np.bincount(dataset.train.labels).argmax()] == commonest
    images = pixels(dataset.train.sample(500))
    assert images.min() < 5 and images.max() > 250
