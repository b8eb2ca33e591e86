"""Finding the mask that goes with each of a user's images."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PIL import ExifTags, Image

from uda_lightning.data.class_names import nfc
from uda_lightning.data.images import FORMATS
from uda_lightning.data.label_table import is_image
from uda_lightning.data.listing import Listing, list_images, some
from uda_lightning.errors import UdaError

IMAGE_FOLDERS = ("images", "image", "imgs", "img", "jpegimages")
MASK_FOLDERS = ("masks", "mask", "labels", "label", "annotations", "segmentationclass")
MASK_WORD = re.compile(r"[ _.-](masks?|labels?|gt|seg|annot|gtfine_labelids)$|^(mask|label)[ _-]")
OTHER_WORD = re.compile(r"[ _.-](image|img|sat|leftimg8bit|l)$|^(image|img)[ _-]")


def find_pairs(folder: Path, mask_folder: Path | None) -> tuple[Listing, list[str | None]]:
    """The images, and each one's mask or None. Without `mask_folder`, masks are looked for in `folder` itself."""
    if mask_folder is None and folder.is_dir():
        inside = {child.name.lower(): child for child in sorted(folder.iterdir()) if child.is_dir()}
        mask_folder = next((inside[name] for name in MASK_FOLDERS if name in inside), None)
        if mask_folder:
            folder = next((inside[name] for name in IMAGE_FOLDERS if name in inside), folder)
    images = list_images(folder)
    if mask_folder is None or mask_folder.resolve() == folder.resolve():  # a.jpg beside a_mask.png
        marked = [name for name in images.names if MASK_WORD.search(posixpath.basename(_stem(name)))]
        masks = replace(images, names=marked if len(marked) < len(images) else [])
    else:
        masks = list_images(mask_folder)
    mask_files = set(map(os.path.realpath, masks.paths))
    unmarked = zip(images.names, images.paths, strict=True)
    images = replace(images, names=[name for name, path in unmarked if os.path.realpath(path) not in mask_files])

    matches = _match(images, masks)
    if mask_folder and not any(matches):
        raise UdaError(
            f"No mask in {mask_folder} is named like an image in {folder}. The mask of a.jpg is a.png or a_mask.png; "
            f"the images are {some(images.names, 3)} and the masks {some(masks.names, 3)}."
        )
    if spare := sorted(set(masks.names) - set(matches)):
        images = replace(images, warnings=[f"{len(spare)} masks in {masks.root} have no image: {some(spare)}."])
    return images, [name and str(masks.root / name) for name in matches]


def _stem(name: str) -> str:
    name = nfc(name).casefold()
    while is_image(name):  # some tools write a.jpg.png
        name = posixpath.splitext(name)[0]
    return name


def _bare(name: str) -> str:
    folder, stem = posixpath.split(_stem(name))
    return posixpath.join(folder, OTHER_WORD.sub("", MASK_WORD.sub("", stem)))


def _match(images: Listing, masks: Listing) -> list[str | None]:
    """By whole names first; then without words such as _mask; then, if nothing has matched, without folders."""
    found: dict[str, str] = {}

    def match_by(key: Callable[[str], str]) -> None:
        sides: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, (listing, done) in enumerate([(images, set(found)), (masks, set(found.values()))]):
            for name in listing.names:
                if name not in done:
                    sides[key(name)][side].append(name)
        for own_images, own_masks in sides.values():
            if own_images and own_masks:
                if len(own_images) + len(own_masks) > 2:
                    raise UdaError(
                        f"It is unclear how the images {some(own_images)} in {images.root} pair with the masks "
                        f"{some(own_masks)}. Keep one mask for each image, under the same name."
                    )
                found[own_images[0]] = own_masks[0]

    match_by(_stem)
    match_by(_bare)
    if not found:
        match_by(lambda name: posixpath.basename(_bare(name)))
    return [found.get(name) for name in images.names]


def upright_size(path: str) -> tuple[int, int] | None:
    """Height and width as the image is shown, from its header. Decoding reports a file that cannot be read."""
    try:
        with Image.open(path, formats=FORMATS) as image:
            # Asking a PNG with no such header for its EXIF data would decode it.
            turned = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation, 1) > 4
            return image.size if turned else image.size[::-1]
    except Exception:  # on damaged files, Pillow raises many types
        return None


def check_shapes(images: Listing, masks: list[str | None]) -> None:
    """A mask may have another resolution than its image, but not another shape."""
    for image, mask in zip(images.paths, masks, strict=True):
        if mask and (first := upright_size(image)) and (second := upright_size(mask)):
            scale = second[0] / first[0]
            if abs(first[1] * scale - second[1]) > 1 + 0.03 * second[1]:
                raise UdaError(
                    f"{image} is {first[1]} x {first[0]} when upright, but its mask {mask} is {second[1]} x "
                    f"{second[0]}. Rotate or crop the mask to cover the same view."
                )
