"""A user's own images with masks, and a target that needs none."""

import math
from dataclasses import replace
from typing import Any

from uda_lightning.data.holdout import check_holdout, hold_out
from uda_lightning.data.listing import Listing, some
from uda_lightning.data.mask_classes import found_classes, ids_and_colours, legend_of, listed_classes, table_classes
from uda_lightning.data.mask_pairs import check_shapes, find_pairs, upright_size
from uda_lightning.data.masked_splits import masked_split
from uda_lightning.data.sources import as_path
from uda_lightning.data.splits import Domains, MaskStyle, Shape
from uda_lightning.errors import UdaError

NOTABLE_SHRINKING = 4  # of an image's side


def read_mask_folders(
    shape: Shape,
    source: Any,
    target: Any,
    source_masks: Any = None,
    target_masks: Any = None,
    classes: Any = None,
    class_table: Any = None,
    ignore: Any = None,
    holdout: float = 0.1,
) -> Domains:
    """See docs/segmentation.md for what each argument may be."""
    check_holdout(holdout)
    if classes is not None and class_table is not None:
        raise UdaError("Give either data.classes or data.class_table, not both.")
    labelled, masks = _with_masks(*_pairs(source, source_masks))
    images, scoring_masks = _pairs(target, target_masks)

    if class_table is not None:
        named = table_classes(as_path(class_table))
    else:
        named = found_classes(masks) if classes is None else listed_classes(classes)
    named, legend = legend_of(named, ignore, listed=classes is not None or class_table is not None)

    warnings: list[str] = []
    train, validation = hold_out(masked_split(labelled, masks, legend, shape, warnings), holdout)
    adapted = masked_split(images, scoring_masks, legend, shape, warnings)
    sizes = sorted(filter(None, map(upright_size, images.paths)), key=math.prod)
    usual = sizes[len(sizes) // 2]
    if math.prod(usual) > NOTABLE_SHRINKING**2 * shape.height * shape.width:
        warnings.append(
            f"Images of {usual[1]} x {usual[0]} are shrunk to {shape.width} x {shape.height}. "
            "To keep small objects, raise data.size and train on crops with backbone.window."
        )
    ids, colours = ids_and_colours(named)
    style = MaskStyle(ids=ids, colours=colours, image_sizes=[list(usual), list(sizes[-1])])
    return Domains(list(named), train, validation, adapted, adapted, warnings=warnings, mask_style=style)


def _pairs(folder: Any, mask_folder: Any) -> tuple[Listing, list[str | None]]:
    images, masks = find_pairs(as_path(folder), None if mask_folder is None else as_path(mask_folder))
    check_shapes(images, masks)
    return images, masks


def _with_masks(images: Listing, masks: list[str | None]) -> tuple[Listing, list[str]]:
    pairs = {name: mask for name, mask in zip(images.names, masks, strict=True) if mask}
    if not pairs:
        raise UdaError(
            f"The source {images.root} has no masks. Put them in its subfolder masks/ beside images/, "
            "or give data.source_masks=FOLDER."
        )
    bare = [name for name in images.names if name not in pairs]
    skipped = [f"Skipped {len(bare)} source images that have no mask: {some(bare)}."] if bare else []
    return replace(images, names=list(pairs), warnings=images.warnings + skipped), list(pairs.values())
