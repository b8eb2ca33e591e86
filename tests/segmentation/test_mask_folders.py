"""Users' own masks, saved in the ways that people save them."""

import numpy as np
import pytest
import torch
from lightning import Callback
from PIL import Image
from support import train_tiny
from torch.nn.functional import interpolate
from toy_pixels import COLOURS, blocks

from uda_lightning.data.readers.mask_folders import read_mask_folders
from uda_lightning.data.splits import IGNORED, Shape
from uda_lightning.errors import UdaError

SHAPE = Shape(16, 24, 3)
IMAGES, MASKS = blocks(4, 16, 24, 0)
HEX = ["#c82828", "#28c828", "#2828c8"]
BY_COLOUR = dict(zip("rgb", HEX, strict=True))


def palette(mask, order=(0, 1, 2)):
    image = Image.fromarray(np.argsort(order).astype(np.uint8)[mask])
    image.putpalette(COLOURS[list(order)].tobytes())
    return image


STYLES = {
    "ids": lambda mask, _: Image.fromarray(mask),
    "deep_ids": lambda mask, _: Image.fromarray(mask.astype(np.uint16) * 1000),
    "ids_as_rgb": lambda mask, _: Image.fromarray(mask).convert("RGB"),
    "palette": lambda mask, _: palette(mask),
    "reordered_palettes": lambda mask, number: palette(mask, np.roll([0, 1, 2], number)),
    "colours": lambda mask, _: Image.fromarray(COLOURS[mask]),
    "colours_with_alpha": lambda mask, _: Image.fromarray(COLOURS[mask]).convert("RGBA"),
}


def write(folder, style="ids", image="images/{}.png", mask="masks/{}.png", masks=MASKS, images=IMAGES):
    for number, (pixels, ids) in enumerate(zip(images, masks, strict=False)):
        for name, picture in ((image, Image.fromarray(pixels)), (mask, STYLES[style](ids, number))):
            if name:
                (folder / name.format(number)).parent.mkdir(parents=True, exist_ok=True)
                picture.save(folder / name.format(number))
    return folder


def read(folder, **settings):
    return read_mask_folders(SHAPE, folder, settings.pop("target", folder), holdout=0, **settings)


def stored(split):
    return split.mask_split.take(np.arange(len(split)))


@pytest.mark.parametrize("style", STYLES)
def test_classes_are_found_in_any_kind_of_mask(tmp_path, style):
    domains = read(write(tmp_path, style))
    by_colour = domains.classes[0].startswith("#")
    assert by_colour == (style in ("reordered_palettes", "colours", "colours_with_alpha"))
    assert domains.classes == (sorted(HEX) if by_colour else ["0", "1000", "2000"] if "deep" in style else list("012"))
    np.testing.assert_array_equal(stored(domains.source), 2 - MASKS if by_colour else MASKS)
    assert not domains.warnings


@pytest.mark.parametrize(
    ("style", "classes"),
    [("ids", list("rgb")), ("palette", list("rgb")), ("colours", BY_COLOUR), ("reordered_palettes", BY_COLOUR)],
)
def test_listed_classes(tmp_path, style, classes):
    domains = read(write(tmp_path, style), classes=classes)
    assert domains.classes == list("rgb")
    np.testing.assert_array_equal(stored(domains.source), MASKS)


@pytest.mark.parametrize(
    ("style", "text"),
    [
        ("ids", "red car\n\ngreen\nblue\n"),
        ("ids", "\ufeffMy classes\nPixel Value; Class\n0; red car\n1; green\n;\n2; blue\n"),
        ("colours", "name,r,g,b\nred car,200,40,40\ngreen,40,200,40\nblue,40,40,200\nVoid,0,0,0"),
        ("colours", "200 40 40\tred car\n40 200 40\tgreen\n40 40 200\tblue"),
        ("colours", "# label:color_rgb:parts:actions\nred car:200,40,40::\ngreen:40,200,40::\nblue:40,40,200::"),
        ("palette", "id,name,colour\n5,red car,#C82828\n6,green,#28c828\n9,blue,#2828c8"),
    ],
)
def test_class_tables(tmp_path, style, text):
    (tmp_path / "classes.txt").write_text(text)
    domains = read(write(tmp_path, style), class_table=tmp_path / "classes.txt")
    assert domains.classes == ["red car", "green", "blue"]
    np.testing.assert_array_equal(stored(domains.source), MASKS)


@pytest.mark.parametrize("style", ["ids", "colours"])
def test_a_palette_source_can_score_a_target_of_another_kind(tmp_path, style):
    domains = read(write(tmp_path / "a", "palette"), target=write(tmp_path / "b", style))
    np.testing.assert_array_equal(stored(domains.target), MASKS)


def test_255_is_ignored_unless_it_is_the_foreground(tmp_path):
    masks = np.where(MASKS == 2, 255, MASKS).astype(np.uint8)
    np.testing.assert_array_equal(stored(read(write(tmp_path / "a", masks=masks)).source), masks)
    binary = read(write(tmp_path / "b", masks=masks & 254 | masks >> 7))
    assert binary.mask_style["ids"] == [0, 255]
    np.testing.assert_array_equal(stored(binary.source), MASKS == 2)


@pytest.mark.parametrize("settings", [{"ignore": 0}, {"classes": list("rgb"), "ignore": ["r"]}, {"ignore": HEX[0]}])
def test_ignoring_a_class(tmp_path, settings):
    domains = read(write(tmp_path, "palette"), **settings)
    assert len(domains.classes) == 2
    np.testing.assert_array_equal(stored(domains.source), np.where(MASKS == 0, IGNORED, MASKS - 1))


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("Images/{}.JPG", "Labels/{}.PNG"),
        ("images/a/{}.jpg", "masks/a/{}.jpg.png"),
        ("images/a/{}.jpg", "masks/{}_L.png"),
        ("{}.png", "masks/{}.png"),
        ("{}_sat.jpg", "{}_mask.png"),
        ("images/img_{}.png", "masks/mask_{}.tif"),
    ],
)
def test_layouts(tmp_path, image, mask):
    domains = read(write(tmp_path, image=image, mask=mask))
    assert len(domains.target) == 4 and not domains.warnings
    np.testing.assert_array_equal(stored(domains.source), MASKS)


def test_files_without_a_partner_and_unreadable_images_shift_nothing(tmp_path):
    write(tmp_path)
    (tmp_path / "images/0.png").write_bytes(b"broken")
    (tmp_path / "masks/2.png").rename(tmp_path / "masks/9.png")
    domains = read(tmp_path)
    np.testing.assert_array_equal(stored(domains.source), MASKS[[1, 3]])
    assert domains.target.labels.tolist() == [0, -1, 0]
    assert all(any(text in note for note in domains.warnings) for text in ("no mask: 2.png", "9.png", "unreadable"))


@pytest.mark.parametrize(
    ("files", "settings", "message"),
    [
        ({"mask": None}, {}, "has no masks"),
        ({"mask": "masks/x{}.png"}, {}, "No mask in .* is named like"),
        ({"mask": "masks/{}.jpg"}, {}, "is a JPEG"),
        ({"masks": MASKS.transpose(0, 2, 1)}, {}, "is 24 x 16 when upright"),
        ({"masks": np.arange(4 * 16 * 24, dtype=int).astype(np.uint8).reshape(4, 16, 24)}, {}, "were smoothed"),
        ({"masks": 0 * MASKS}, {}, "needs 2 to 255 classes"),
        ({}, {"classes": ["a", "b"]}, r"0\.png holds 2, which no class has"),
        ({}, {"classes": {"a": [0, 1], "b": [1, 2]}}, "a and b both have 1"),
        ({}, {"classes": {"a": "reddish", "b": 1}}, "Give an id, a colour"),
        ({}, {"classes": "classes.txt"}, "use data.class_table"),
        ({"style": "colours"}, {"classes": list("rgb")}, "holds colours, but"),
    ],
)
def test_bad_input_is_explained(tmp_path, files, settings, message):
    with pytest.raises(UdaError, match=message):
        read(write(tmp_path, **files), **settings)


class Keep(Callback):
    def on_train_end(self, trainer, method):
        self.method, self.target = method, trainer.datamodule.domains.target


def train_on(tmp_path, *overrides, **settings):
    folders = {"source": write(tmp_path / "source"), "target": tmp_path / "target"}
    given = ("data=mask_folders", "data.size=[16,24]", "backbone=toy_pixels", "data.classes=[r,g,b]", "method=dacs")
    return train_tiny(tmp_path / "run", *given, *overrides, **folders, **settings)


def test_each_mask_is_scored_at_its_own_resolution(tmp_path):
    masks = [np.random.default_rng(n).integers(0, 3, (16 * n, 24 * n), np.uint8) for n in (1, 3, 2)]
    masks[1][:9] = IGNORED
    write(tmp_path / "target", masks=masks)
    Image.fromarray(IMAGES[3]).save(tmp_path / "target/images/3.png")
    keep = Keep()
    run = train_on(tmp_path, callbacks=[keep])
    logits = keep.method.eval()(keep.method.views.plain(torch.from_numpy(IMAGES)))
    guesses = [interpolate(one[None], mask.shape, mode="bilinear").argmax(1) for one, mask in zip(logits, masks)]  # noqa: B905
    guess, truth = (np.concatenate([np.ravel(one) for one in side]) for side in (guesses, masks))
    guess, truth = guess[truth != IGNORED], truth[truth != IGNORED]
    iou = [((guess == k) & (truth == k)).sum() / ((guess == k) | (truth == k)).sum() for k in range(3)]
    assert [run.results["target"][f"iou_{name}"] for name in "rgb"] == pytest.approx(iou, abs=1e-3)


def test_the_target_needs_no_masks(tmp_path):
    write(tmp_path / "target", image="{}.jpg", mask=None)
    assert train_on(tmp_path).results["target"] is None
