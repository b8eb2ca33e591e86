"""From rendered streets to real ones. None of these datasets may be downloaded by a program."""

from collections.abc import Callable, Mapping
from pathlib import Path

from uda_lightning.data.holdout import hold_out
from uda_lightning.data.listing import Listing, find_images, some
from uda_lightning.data.masked_splits import masked_split
from uda_lightning.data.masks import Legend
from uda_lightning.data.splits import Domains, MaskStyle, Shape, Split
from uda_lightning.data.street_classes import CAMVID, CITY, SYNTHIA_13, SYNTHIA_16
from uda_lightning.errors import UdaError, unknown
from uda_lightning.files import data_root

# Below this share of the height, IDDA shows the camera car's bonnet and labels it as a vehicle.
ABOVE_BONNET = 166 / 192
HOLDOUT = 0.02  # of GTA5 and SYNTHIA, which are used without a validation split

# The names that a dataset's folder goes by, what it holds, and where to get it.
DATASETS = {
    "GTA5": (("gta5", "gtav"), ("images", "labels"), "https://download.visinf.tu-darmstadt.de/data/from_games/"),
    "SYNTHIA": (("synthia", "rand_cityscapes"), ("RGB", "GT/LABELS"), "http://synthia-dataset.net/downloads/"),
    "Cityscapes": (("cityscapes",), ("leftImg8bit/train", "leftImg8bit/val", "gtFine/val"), "https://www.cityscapes-dataset.com/"),
    "idda": (("idda",), ("images", "labels", "train.txt", "test_same_dom.txt"), "its authors (Alberti et al., 2020)"),
    "CamVid": (("camvid",), ("train", "test", "testannot"), "the SegNet authors' 11-class copy"),
}  # fmt: skip

Pairs = tuple[Listing, list[str | None]]


def read_idda_camvid(shape: Shape) -> Domains:
    idda, camvid, warnings = _folder("idda"), _folder("CamVid"), list[str]()
    rendered = _legend({own: number for number, one in enumerate(CAMVID.values()) for own in one.idda})
    real = _legend({number: number for number in range(len(CAMVID))})

    def source(part: str) -> Split:
        stems = {Path(line).stem for line in (idda / f"{part}.txt").read_text("utf-8-sig").split()}
        pairs = _pairs(idda / "images", idda / "labels", stems=stems)
        return masked_split(*pairs, rendered, shape, warnings, ABOVE_BONNET)

    def target(part: str) -> Split:
        pairs = _pairs(camvid / part, camvid / f"{part}annot", optional=part == "train")
        return masked_split(*pairs, real, shape, warnings)

    splits = source("train"), source("test_same_dom"), target("train"), target("test")
    style = _style([one.colour for one in CAMVID.values()])
    return Domains(list(CAMVID), *splits, ["idda"], warnings=warnings, mask_style=style)


def read_gta5_cityscapes(shape: Shape) -> Domains:
    gta5 = _folder("GTA5")
    legend = _legend({one.cityscapes: number for number, one in enumerate(CITY.values())})
    return _to_cityscapes("gta5", _pairs(gta5 / "images", gta5 / "labels"), legend, list(CITY), shape)


def read_synthia_cityscapes(shape: Shape, classes: int) -> Domains:
    if classes not in (16, 13):
        raise unknown("data.classes", classes, ("16", "13"))
    synthia, names = _folder("SYNTHIA"), SYNTHIA_16 if classes == 16 else SYNTHIA_13
    ids = {own: number for number, name in enumerate(names) if (own := CITY[name].synthia)}
    pairs = _pairs(synthia / "RGB", synthia / "GT" / "LABELS")
    return _to_cityscapes("synthia", pairs, _legend(ids, red_ids=True), names, shape)


def _to_cityscapes(name: str, source: Pairs, legend: Legend, classes: list[str], shape: Shape) -> Domains:
    """Adapt to Cityscapes' training images, and score on its validation split, as the papers do."""
    folder, warnings = _folder("Cityscapes"), list[str]()
    real = _legend({CITY[name].cityscapes: number for number, name in enumerate(classes)})

    def mask_of(stem: str) -> str:
        return stem.removesuffix("_leftImg8bit") + "_gtFine_labelIds"

    targets = [
        _pairs(folder / "leftImg8bit" / part, folder / "gtFine" / part, mask_of, optional=part == "train")
        for part in ("train", "val")
    ]
    train, validation = hold_out(masked_split(*source, legend, shape, warnings), HOLDOUT)
    adapted, tested = (masked_split(*pairs, real, shape, warnings) for pairs in targets)
    style = _style([CITY[name].colour for name in classes])
    return Domains(classes, train, validation, adapted, tested, [name], warnings=warnings, mask_style=style)


def _style(colours: list[int]) -> MaskStyle:
    return MaskStyle(ids=list(range(len(colours))), colours=colours, image_sizes=[])


def _legend(ids: Mapping[int, int], red_ids: bool = False) -> Legend:
    return Legend(ids, others_ignored=True, red_ids=red_ids)


def _folder(dataset: str) -> Path:
    """The dataset's folder under the data root, in any letter case, and inside its archive's own folder if need be."""
    names, parts, where = DATASETS[dataset]

    def named(parent: Path) -> list[Path]:
        return sorted(child for child in parent.glob("*") if child.name.lower() in names)

    outer = named(data_root())
    for folder in [*outer, *(inner for one in outer for inner in named(one))]:
        if all((folder / part).exists() for part in parts):
            return folder
    raise UdaError(
        f"{dataset} is not in {data_root()}. Get it from {where} and unpack it so that {data_root() / dataset} "
        f"holds {', '.join(parts)}; or set UDA_DATA_ROOT."
    )


def _pairs(
    images: Path,
    masks: Path,
    mask_of: Callable[[str], str] = str,
    stems: set[str] | None = None,
    optional: bool = False,
) -> Pairs:
    """A folder's images (those with the given `stems`), and each one's mask, which may be missing if `optional`."""
    names = [name for name in find_images(images) if stems is None or Path(name).stem in stems]
    paths = [masks / Path(name).parent / f"{mask_of(Path(name).stem)}.png" for name in names]
    found = [str(path) if path.is_file() else None for path in paths]
    missing = sorted((stems or set()) - {Path(name).stem for name in names})
    missing += [] if optional else [str(path) for path, file in zip(paths, found, strict=True) if file is None]
    if missing or not names:
        raise UdaError(f"The dataset in {images} lacks {some(missing) or 'its images'}. Unpack it again.")
    return Listing(images, names), found
