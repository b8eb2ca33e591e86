"""Mask files and overlays."""

import io

import numpy as np
import pytest
from PIL import Image
from toy_pixels import CLASSES, blocks, masked

from uda_lightning.data.listing import Listing, list_images
from uda_lightning.data.mask_classes import table_classes
from uda_lightning.engine.setup import Facts
from uda_lightning.errors import UdaError
from uda_lightning.report.overlays import overlay_figure
from uda_lightning.run.masks import segment, tile_size, write_masks

FRAME = (16, 24)
STYLE = {"ids": [7, 26, 255], "colours": [0xFF0000, 0x00FF00, 0x0000FF], "image_sizes": [[16, 24], [16, 24]]}
FACTS = Facts(classes=CLASSES, source_counts=[], target_size=0, mask_style=STYLE)


def brightest(pixels):
    assert pixels.shape[1:] == (*FRAME, 3)
    return pixels.permute(0, 3, 1, 2).float()


@pytest.mark.parametrize("size", [(16, 24), (17, 25), (100, 131), (5, 90), (1, 1)])
def test_tiles_cover_every_pixel_in_its_place(size):
    image = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    np.testing.assert_array_equal(segment(brightest, FRAME, image, FRAME), image.argmax(2))


@pytest.mark.parametrize(
    ("size", "seen", "scale", "tile"),
    [
        ((1080, 1920), [], None, (1080, 1920)),
        ((32, 480), [], None, (32, 48)),
        ((90, 300), [[90, 300], [100, 300]], None, (90, 300)),
        ((900, 3000), [[90, 300], [100, 300]], None, (90, 300)),
        ((900, 3000), [[90, 300], [100, 300]], "fit", (900, 3000)),
        ((1080, 1920), [], 0.5, (32, 48)),
    ],
)
def test_which_images_are_tiled(size, seen, scale, tile):
    assert tile_size(size, FRAME, seen, scale) == tile


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    for name, size in (("a.png", FRAME), ("a.bmp", (32, 48)), ("sub/large.png", (120, 150))):
        Image.fromarray(blocks(1, *size, 0)[0][0]).save(tmp_path / "in" / name)
    (tmp_path / "in/broken.jpg").write_bytes(b"broken")
    return tmp_path


def test_masks_have_their_inputs_sizes_and_the_datasets_ids_and_colours(folder):
    warnings = write_masks(brightest, FRAME, FACTS, list_images(folder / "in"), folder / "out")
    assert "broken.jpg" in warnings[0] and warnings[1].startswith("1 images are much larger")
    for name, size in (("a.png.png", FRAME), ("a.bmp.png", (32, 48)), ("sub/large.png", (120, 150))):
        truth = blocks(1, *size, 0)[1][0]
        with Image.open(folder / "out" / name) as mask:
            right = np.asarray(mask) == np.array(STYLE["ids"])[truth]
            assert right.mean() > 0.995  # resizing may round off a block's corner
            np.testing.assert_array_equal(np.asarray(mask.convert("RGB"))[right], 255 * np.eye(3)[truth][right])
    assert table_classes(folder / "out/classes.csv")["green"] == [26, "#00ff00"]


def test_no_file_is_overwritten_or_written_outside_the_folder(folder):
    with pytest.raises(UdaError, match="already exists"):
        write_masks(brightest, FRAME, FACTS, list_images(folder / "in"), folder / "in")
    write_masks(brightest, FRAME, FACTS, Listing(folder / "in/sub", ["../a.png"]), folder / "out")
    assert sorted(file.name for file in (folder / "out").iterdir()) == ["a.png", "classes.csv"]


def test_overlays_show_each_model_beside_the_truth():
    facts = Facts(classes=["$a^{$", "_b", "c"], source_counts=[], target_size=0)
    models = {"before": lambda pixels: -brightest(pixels), "after": brightest}
    figure = overlay_figure(masked(*blocks(2, *FRAME, 0)), facts, models)
    panels = {axes.get_title(): axes.images[0].get_array() for axes in figure.axes[:4]}
    assert list(panels) == ["image", "before", "after", "true mask"]
    assert (panels["after"] == panels["true mask"]).all() and (panels["before"] != panels["true mask"]).any()
    assert [text.get_text() for text in figure.legends[0].get_texts()] == facts.classes
    figure.savefig(io.BytesIO(), dpi=20)
