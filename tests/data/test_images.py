import shutil
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from uda_lightning.data import images
from uda_lightning.data.images import decode_files, read_image, stream_images
from uda_lightning.data.splits import Shape
from uda_lightning.errors import UdaError

RAMP = np.tile(np.arange(256, dtype=np.uint8), (8, 1))
SMALL = Shape(8, 8, 3)


def picture():
    rows, columns = np.mgrid[:48, :64]
    return Image.fromarray(np.stack([rows * 5, columns * 4, rows + columns], -1).astype(np.uint8))


def gap(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


def write_png(path, width, height, depth, colour_type, rows):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row for row in rows))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b""))


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / f"{number:02d}.png" for number in range(11)]
    for number, path in enumerate(paths):
        Image.new("L", (5 + number, 9), number).save(path)
    return paths


@pytest.mark.parametrize(
    "suffix, mode",
    [
        *((suffix, "RGB") for suffix in ("jpg", "png", "tif", "bmp", "webp", "ppm")),
        ("jpg", "CMYK"),
        ("tif", "CMYK"),
        ("png", "RGBA"),
        ("png", "P"),
        ("gif", "P"),
    ],
)
@pytest.mark.parametrize("shape", [None, Shape(12, 20, 3), Shape(12, 20, 1), Shape(100, 100, 4)])
def test_every_format_shows_the_same_picture(tmp_path, suffix, mode, shape):
    picture().save(tmp_path / "plain.png")
    picture().convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / f"other.{suffix}")
    pixels = read_image(tmp_path / f"other.{suffix}", shape)
    assert pixels.dtype == np.uint8
    assert pixels.shape == ((shape.height, shape.width, shape.channels) if shape else (48, 64, 3))
    assert gap(pixels, read_image(tmp_path / "plain.png", shape)) < 4


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_a_deep_ramp_loads_like_its_8_bit_twin(tmp_path, suffix, bits):
    Image.fromarray(np.rint(RAMP / 255 * (2**bits - 1)).astype(np.uint16)).save(tmp_path / f"ramp.{suffix}")
    assert (read_image(tmp_path / f"ramp.{suffix}", Shape(8, 256, 1))[..., 0] == RAMP).all()


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_colour_loads_like_its_8_bit_twin(tmp_path, bits):
    twin = np.stack([RAMP, RAMP[:, ::-1], RAMP // 2], -1)
    deep = np.rint(twin / 255 * (2**bits - 1)).astype(">u2")
    write_png(tmp_path / "deep.png", 256, 8, 16, 2, [row.tobytes() for row in deep])
    assert gap(read_image(tmp_path / "deep.png"), twin) < 0.6


@pytest.mark.parametrize("values", [RAMP / 255, RAMP, RAMP / 7 - 20, RAMP * 1e6])
def test_float_tiffs_keep_their_contrast(tmp_path, values):
    values = values.astype(np.float32)
    values[0, 0] = np.nan
    Image.fromarray(values).save(tmp_path / "ramp.tif")
    assert (read_image(tmp_path / "ramp.tif")[..., 0] == RAMP).all()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("shape", [None, Shape(10, 14, 3)])
def test_a_tagged_photo_matches_its_upright_twin(tmp_path, suffix, shape):
    exif = Image.Exif()
    exif[0x0112] = 6
    picture().save(tmp_path / "upright.png")
    picture().transpose(Image.Transpose.ROTATE_90).save(tmp_path / f"tagged.{suffix}", exif=exif)
    assert gap(read_image(tmp_path / f"tagged.{suffix}", shape), read_image(tmp_path / "upright.png", shape)) < 4


@pytest.mark.parametrize("ink, ground", [(0, 255), (255, 0)])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_ink_on_a_transparent_ground_stays_visible(tmp_path, ink, ground, mode):
    drawing = Image.new("RGBA", (32, 32), (ink, ink, ink, 0))
    drawing.paste((ink, ink, ink, 255), (8, 8, 24, 24))
    drawing.convert(mode).save(tmp_path / "ink.png")
    pixels = read_image(tmp_path / "ink.png", Shape(16, 16, 1))
    assert (pixels[8, 8, 0], pixels[0, 0, 0]) == (ink, ground)


def test_four_channels_pad_a_cut_out_and_stretch_a_photo(tmp_path):
    Image.new("RGBA", (40, 20), (200, 0, 0, 250)).save(tmp_path / "cut.png")
    Image.new("RGBA", (40, 20), (200, 0, 0, 255)).save(tmp_path / "opaque.png")
    assert read_image(tmp_path / "cut.png", Shape(8, 8, 4))[:, 0, 3].tolist() == [0, 0, 250, 250, 250, 250, 0, 0]
    assert (read_image(tmp_path / "opaque.png", Shape(8, 8, 4)) == (200, 0, 0, 255)).all()


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 100_000])
def test_an_image_past_the_limit_is_refused_from_its_header(tmp_path, side):
    write_png(tmp_path / "huge.png", side, side, 8, 0, [])
    with pytest.raises(UdaError, match=r"huge\.png.*250 megapixels"):
        read_image(tmp_path / "huge.png", SMALL)


def test_the_stream_keeps_order_and_reports_what_it_skips(files):
    files[2].write_text("<html>")
    files[5].write_bytes(files[5].read_bytes()[:45])
    files[10].unlink()
    batches = list(stream_images(files, SMALL, batch=5))
    assert [batch.kept.tolist() for batch in batches] == [[0, 1, 3, 4], [6, 7, 8, 9], []]
    assert all((batch.images[:, 0, 0, 0] == batch.kept).all() for batch in batches)
    assert [list(batch.skipped) for batch in batches] == [[str(files[number])] for number in (2, 5, 10)]


def test_the_stream_reads_only_one_batch_ahead(files, monkeypatch):
    seen = []
    monkeypatch.setattr(images, "read_image", lambda path, shape: seen.append(path) or 0)
    stream = stream_images(files, SMALL, batch=2)
    next(stream)
    stream.close()
    assert set(files[:2]) <= set(seen) <= set(files[:4])


def test_a_warm_start_decodes_nothing_and_still_names_the_skipped(files, monkeypatch):
    files[3].write_bytes(b"")
    cold = decode_files(files, SMALL)
    monkeypatch.setattr(images, "read_image", None)
    warm = decode_files(files, SMALL)
    assert warm.store.read()[:, 0, 0, 0].tolist() == warm.kept.tolist() == [0, 1, 2, *range(4, 11)]
    assert warm.warnings == cold.warnings
    assert "Skipped 1 unreadable of 11" in warm.warnings[0] and "03.png" in warm.warnings[0]


def test_a_lost_record_of_skipped_files_does_not_shift_rows(files):
    files[3].write_bytes(b"")
    decode_files(files, SMALL)
    shutil.rmtree(images.cache_root() / "skipped")
    assert decode_files(files, SMALL).kept.tolist() == [0, 1, 2, *range(4, 11)]


def test_a_changed_file_refreshes_the_cache(files):
    before = decode_files(files, SMALL).store
    Image.new("L", (50, 50), 99).save(files[0])
    after = decode_files(files, SMALL).store
    assert after.key != before.key and after.read()[0, 0, 0, 0] == 99


def test_mostly_unreadable_is_an_error(files):
    for path in files[:6]:
        path.write_text("not an image")
    with pytest.raises(UdaError, match=r"6 of 11 images cannot be read.*00\.png"):
        decode_files(files, SMALL)
