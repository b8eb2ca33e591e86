"""A labelled source that costs nothing: characters of any script, drawn in fonts."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from uda_lightning.data.arrays import Labelled
from uda_lightning.data.splits import Shape, Split
from uda_lightning.data.store import Store, cached, stamps
from uda_lightning.errors import UdaError
from uda_lightning.files import fingerprint

EM_PIXELS = 96
STROKES = (0, 2, 4, 6)  # outline added to the glyph, in pixels at EM_PIXELS
WIDTHS = (0.8, 1.0, 1.2)  # relative to the glyph's own
OUTLINE_KEPT = 0.7
HELD_OUT_EVERY = 7

# matplotlib's other fonts put symbols or placeholders where the characters should be.
UNICODE_FONTS = ("DejaVuSans[-.]*", "DejaVuSansMono*", "DejaVuSerif[-.]*", "STIXGeneral*")
TEX_FONTS = ("cmb10.*", "cmr10.*", "cmss10.*", "cmti10.*", "cmtt10.*")  # right for ASCII letters and digits only


@dataclass(frozen=True)
class Glyphs:
    """Rendered images; for each, the index of its character and of its font."""

    store: Store
    labels: np.ndarray
    fonts: np.ndarray


def installed_file(package: str, path: str) -> Path:
    """A path inside an installed package, found without the cost of importing it."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise UdaError(f"The package {package} is missing. Install uda-lightning again, with its dependencies.")
    return Path(spec.origin).parent / path


def bundled_fonts(characters: Sequence[str]) -> list[Path]:
    """Those of matplotlib's fonts whose character maps can be believed for `characters`."""
    text, folder = "".join(characters), installed_file("matplotlib", "mpl-data/fonts/ttf")
    patterns = UNICODE_FONTS + TEX_FONTS if text.isascii() and text.isalnum() else UNICODE_FONTS
    return [file for pattern in patterns for file in sorted(folder.glob(pattern))]


def render(characters: Sequence[str], font_files: Sequence[Path] | None, shape: Shape) -> Glyphs:
    """Draw each character in each font that has it, in several weights and widths: light on dark, filling the frame."""
    texts = [unicodedata.normalize("NFC", character) for character in characters]
    if not texts or len(set(texts)) < len(texts):
        raise UdaError(f"List each character to draw once, and at least one; got {list(characters)}.")
    files = [Path(file).expanduser() for file in font_files or bundled_fonts(texts)]
    if missing := [str(file) for file in files if not file.is_file()]:
        raise UdaError(f"There is no font file {', '.join(missing)}. Give the paths of .ttf or .otf files.")
    key = fingerprint("fonts", texts, stamps(files), EM_PIXELS, STROKES, WIDTHS, OUTLINE_KEPT)
    drawn = cached(key, lambda: [_drawable(texts, files)]).read()

    def images() -> Iterator[np.ndarray]:
        for number, file in enumerate(files):
            font = ImageFont.truetype(file, EM_PIXELS)
            for label in drawn[drawn[:, 0] == number, 1]:
                yield _variants(texts[label], font, shape)

    fonts, labels = np.repeat(drawn, len(STROKES) * len(WIDTHS), axis=0).T
    return Glyphs(cached(fingerprint(key, shape), images), labels, fonts)


def font_dataset(characters: Sequence[str], font_files: Sequence[Path] | None, shape: Shape) -> Labelled:
    """Rendered characters, with every seventh font held out whole unless training would lose a character."""
    glyphs = render(characters, font_files, shape)
    held_out = np.zeros(len(glyphs.labels), bool)
    for font in np.unique(glyphs.fonts)[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY]:
        candidate = held_out | (glyphs.fonts == font)
        if len(np.unique(glyphs.labels[~candidate])) == len(characters):
            held_out = candidate
    names = [f"fonts/{'test' if held else 'train'}/{row:05d}" for row, held in enumerate(held_out)]
    whole = Split.of(glyphs.store, names, glyphs.labels)
    return Labelled(list(characters), whole.subset(~held_out), whole.subset(held_out))


def _drawable(texts: list[str], files: list[Path]) -> np.ndarray:
    """The (font, character) index pairs that give a visible glyph."""
    from matplotlib.ft2font import FT2Font

    pairs = []
    for number, file in enumerate(files):
        try:
            codes, font = FT2Font(str(file)).get_charmap(), ImageFont.truetype(file, EM_PIXELS)
        except (OSError, RuntimeError) as error:
            raise UdaError(f"Cannot read the font {file} ({error}). Give a scalable .ttf or .otf file.") from error
        for label, text in enumerate(texts):
            if all(ord(code) in codes for code in text) and font.getmask(text).getbbox():
                pairs.append((number, label))
    found = {label for _, label in pairs}
    if lacking := [repr(text) for label, text in enumerate(texts) if label not in found]:
        raise UdaError(
            f"None of the {len(files)} fonts has a visible glyph for {', '.join(lacking[:10])}"
            f"{' and others' if len(lacking) > 10 else ''}. Give font files that cover this script."
        )
    return np.array(pairs, np.int64)


def _variants(text: str, font: ImageFont.FreeTypeFont, shape: Shape) -> np.ndarray:
    glyphs = [_draw(text, font, stroke) for stroke in STROKES]
    for thinning in (2, 4, 8):  # a dense glyph, as in Chinese, would clot into a blob and lose its inner outlines
        if _outline(glyphs[-1]) >= OUTLINE_KEPT * _outline(glyphs[0]):
            break
        glyphs = [_draw(text, font, stroke / thinning) for stroke in STROKES]
    frames = np.zeros((len(STROKES) * len(WIDTHS), shape.height, shape.width, shape.channels), np.uint8)
    for frame, (glyph, stretch) in zip(frames, product(glyphs, WIDTHS), strict=True):
        scale = min(shape.height / glyph.height, shape.width / (glyph.width * stretch))
        height, width = max(1, round(glyph.height * scale)), max(1, round(glyph.width * stretch * scale))
        top, left = (shape.height - height) // 2, (shape.width - width) // 2
        resized = glyph.resize((width, height), Image.Resampling.BILINEAR)
        frame[top : top + height, left : left + width] = np.asarray(resized)[..., None]
    return frames


def _draw(text: str, font: ImageFont.FreeTypeFont, stroke: float) -> Image.Image:
    left, top, right, bottom = font.getbbox(text, stroke_width=stroke)
    canvas = Image.new("L", (math.ceil(right - left) + 1, math.ceil(bottom - top) + 1))
    ImageDraw.Draw(canvas).text((-left, -top), text, fill=255, font=font, stroke_width=stroke)
    return canvas.crop(canvas.getbbox())


def _outline(glyph: Image.Image) -> int:
    ink = np.pad(np.asarray(glyph) > 127, 1)
    return int(np.diff(ink, axis=0).sum() + np.diff(ink, axis=1).sum())
