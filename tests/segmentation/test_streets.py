"""The street benchmarks, on small trees in their official layouts."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from support import needs_data

from uda_lightning.data.readers.streets import read_gta5_cityscapes, read_idda_camvid, read_synthia_cityscapes
from uda_lightning.data.splits import IGNORED, Shape
from uda_lightning.errors import UdaError

SHAPE = Shape(16, 34, 3)
X = IGNORED
# By Cityscapes' label id, from cityscapesScripts' labels.py.
TRAIN_IDS = [X, X, X, X, X, X, X, 0, 1, X, X, 2, 3, 4, X, X, X, 5, X, *range(6, 16), X, X, 16, 17, 18]
SYNTHIA = (
    "void sky building road sidewalk fence vegetation pole car traffic_sign person bicycle motorcycle parking "
    "roadwork traffic_light terrain rider truck bus train wall lanemarking"
)
COLUMNS = np.tile(np.arange(34, dtype=np.uint8), (16, 1))


def save(path, pixels, palette=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(pixels)
    if palette:
        image.putpalette(bytes(range(255, -1, -1)) * 3)
    image.save(path)


def save_deep_colour(path, pixels):
    """Pillow cannot write 16-bit colour."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 16, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b""))


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("UDA_DATA_ROOT", str(tmp_path))
    large = COLUMNS.repeat(2, 0).repeat(2, 1)
    for part, city in (("train", "aachen"), ("train", "bochum"), ("val", "lindau")):
        name = f"{part}/{city}/{city}_000000_000019"
        save(tmp_path / f"cityscapes/leftImg8bit/{name}_leftImg8bit.png", large)
        save(tmp_path / f"cityscapes/gtFine/{name}_gtFine_labelIds.png", large)
        save(tmp_path / f"cityscapes/gtFine/{name}_gtFine_color.png", 0 * large)
    for number in range(3):
        save(tmp_path / f"GTA5/images/{number:05d}.png", COLUMNS)
        save(tmp_path / f"GTA5/labels/{number:05d}.png", COLUMNS, palette=True)
        synthia = tmp_path / "SYNTHIA/RAND_CITYSCAPES"
        save(synthia / f"RGB/{number:07d}.png", COLUMNS)
        instances = np.full(COLUMNS.shape, 700)
        save_deep_colour(synthia / f"GT/LABELS/{number:07d}.png", np.dstack([COLUMNS % 23, instances, 0 * instances]))
    return tmp_path


def first_row(split):
    return split.mask_split.take(np.arange(1))[0, 0].tolist()


def test_gta5_and_cityscapes_share_the_19_training_classes(root):
    domains = read_gta5_cityscapes(SHAPE)
    assert (len(domains.classes), len(domains.source), len(domains.target), len(domains.target_test)) == (19, 3, 2, 1)
    assert first_row(domains.source) == first_row(domains.target) == first_row(domains.target_test) == TRAIN_IDS
    original = domains.target_test.original_masks(np.arange(1))[0]
    assert original.shape == (32, 68) and original[0, ::2].tolist() == TRAIN_IDS


@pytest.mark.parametrize("count", [16, 13])
def test_synthia_keeps_the_classes_that_it_shares(root, count):
    all_classes = read_gta5_cityscapes(SHAPE).classes
    domains = read_synthia_cityscapes(SHAPE, count)
    dropped = {"terrain", "truck", "train", *(["wall", "fence", "pole"] if count == 13 else [])}
    assert domains.classes == [name for name in all_classes if name not in dropped]
    number = {name: index for index, name in enumerate(domains.classes)}
    assert first_row(domains.source)[:23] == [number.get(name, X) for name in SYNTHIA.split()]
    assert first_row(domains.target_test) == [X if own == X else number.get(all_classes[own], X) for own in TRAIN_IDS]


def test_adaptation_images_need_no_masks(root):
    for file in (root / "cityscapes/gtFine/train").rglob("*.png"):
        file.unlink()
    domains = read_gta5_cityscapes(SHAPE)
    assert len(domains.target) == 2 and not domains.target.labelled and domains.target_test.labelled


def test_missing_data_is_explained(root):
    with pytest.raises(UdaError, match=r"idda is not in .* holds images, labels"):
        read_idda_camvid(SHAPE)
    (root / "GTA5/labels/00001.png").unlink()
    with pytest.raises(UdaError, match=r"lacks .*00001\.png"):
        read_gta5_cityscapes(SHAPE)


def test_idda_loses_its_bonnet_and_takes_camvids_classes(root):
    ids = np.tile(np.arange(24, dtype=np.uint8), (192, 1))
    ids[166:] = 10
    for name, part in (("1_T01_CN_A", "train"), ("2_T01_CN_A", "test_same_dom"), ("3_T01_HRN_A", "test_diff_dom")):
        save(root / f"idda/images/{name}.png", np.where(np.arange(192)[:, None] < 166, 50, 250 + 0 * ids).astype("u1"))
        save(root / f"idda/labels/{name}.png", ids)
        (root / f"idda/{part}.txt").write_text(f"{name}\n")
    for part in ("train", "test"):
        save(root / f"CamVid/{part}/a.jpg", ids)
        save(root / f"CamVid/{part}annot/a.png", ids % 12)
    domains = read_idda_camvid(Shape(166, 24, 3))
    expected = [X, 1, 7, X, 9, 2, 3, 3, 4, 5, 8, 1, 6, 6, X, X, 10, 10, 10, 5, 0, X, X, X]
    assert len(domains.source) == len(domains.source_test) == 1
    assert (domains.source.mask_split.take(np.arange(1)) == expected).all()
    assert (domains.source.take(np.arange(1)) == 50).all()
    assert first_row(domains.target_test)[:12] == [*range(11), X]


@needs_data("idda", "CamVid")
def test_real_idda_and_camvid():
    domains = read_idda_camvid(Shape(24, 32, 3))
    assert (len(domains.target), len(domains.target_test)) == (367, 233)
    for split in (domains.source, domains.target_test):
        masks = split.mask_split.take(np.arange(len(split)))
        commonest = [domains.classes[np.bincount(masks[:, row].ravel()).argmax()] for row in (0, -1)]
        assert commonest[0] in ("sky", "building") and commonest[1] == "road"
