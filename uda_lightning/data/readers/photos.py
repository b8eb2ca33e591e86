"""The photo benchmarks, in the layouts that their publishers and the common toolkits give them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from uda_lightning.data.class_names import ClassIndex, in_order
from uda_lightning.data.holdout import check_holdout, hold_out
from uda_lightning.data.images import decode_files
from uda_lightning.data.label_table import read_rows
from uda_lightning.data.listing import Listing, by_folder, is_hidden, list_images, match_rows
from uda_lightning.data.open_set import UNKNOWN, check_known, open_split
from uda_lightning.data.splits import Domains, Shape, Split
from uda_lightning.errors import UdaError, unknown
from uda_lightning.files import data_root

WRAPPERS = ("images", "kfold", "domain_adaptation_images", "original_images", "raw_images", "raw", "data", "clf")


@dataclass(frozen=True)
class Benchmark:
    title: str
    address: str
    folders: tuple[str, ...]  # what the dataset's folder may be called
    domains: dict[str, tuple[str, ...]]  # name -> other spellings, in options and on disk
    class_count: int
    numbered: tuple[str, ...] = ()  # the classes that numbers stand for, in folder names and lists
    only: tuple[str, ...] = ()  # the classes to keep, where it is part of a larger dataset
    known_first: tuple[str, ...] = ()  # an open-set split takes these as known before the others
    unknown_from: int = 0  # an open-set split drops the classes before this position that are not known
    class_aliases: dict[str, str] = field(default_factory=dict)
    default_source: str | None = None  # otherwise every domain but the target
    open_set: bool = False


CALTECH_10 = (
    *("back_pack", "bike", "calculator", "headphones", "keyboard"),
    *("laptop_computer", "monitor", "mouse", "mug", "projector"),
)
VISDA_12 = (
    *("aeroplane", "bicycle", "bus", "car", "horse", "knife"),
    *("motorcycle", "person", "plant", "skateboard", "train", "truck"),
)
OFFICE = {"amazon": ("a",), "dslr": ("d",), "webcam": ("w",)}
VISDA: dict[str, tuple[str, ...]] = {"train": ("synthetic",), "validation": ("real", "val")}

BENCHMARKS = {
    "office31": Benchmark(
        "Office-31",
        "https://people.eecs.berkeley.edu/~jhoffman/domainadapt/",
        ("office31", "office", "domain_adaptation_images"),
        dict(OFFICE),
        31,
        known_first=CALTECH_10,
        unknown_from=20,
    ),
    "office_caltech": Benchmark(
        "Office-Caltech",
        "https://people.eecs.berkeley.edu/~jhoffman/domainadapt/",
        ("office_caltech", "office_caltech_10", "office31", "office", "domain_adaptation_images"),
        {**OFFICE, "caltech": ("c", "caltech10")},
        10,
        only=CALTECH_10,
        class_aliases={"laptop": "laptop_computer"},
    ),
    "office_home": Benchmark(
        "Office-Home",
        "http://hemanthdv.org/OfficeHome-Dataset/",
        ("office_home", "OfficeHomeDataset_10072016", "OfficeHomeDataset"),
        {"art": ("ar",), "clipart": ("cl",), "product": ("pr",), "real_world": ("rw", "real")},
        65,
    ),
    "visda": Benchmark(
        "VisDA-2017",
        "https://github.com/VisionLearningGroup/taskcv-2017-public",
        ("visda", "visda2017", "visda17", "visda_c"),
        {**VISDA, "test": ()},
        12,
        numbered=VISDA_12,
        known_first=("bicycle", "bus", "car", "motorcycle", "train", "truck"),
        default_source="train",
    ),
    "visda_open": Benchmark(
        "The open-set VisDA-2018",
        "https://github.com/VisionLearningGroup/visda-2018-public",
        ("visda_open", "visda2018", "visda18", "openset"),
        VISDA,
        12,
        only=VISDA_12,
        default_source="train",
        open_set=True,
    ),
    "pacs": Benchmark(
        "PACS",
        "http://www.eecs.qmul.ac.uk/~dl307/project_iccv2017",
        ("pacs", "kfold"),
        {"art_painting": ("a", "art"), "cartoon": ("c",), "photo": ("p",), "sketch": ("s",)},
        7,
    ),
    "vlcs": Benchmark(
        "VLCS",
        "http://www.mediafire.com/file/7yv132lgn1v267r/vlcs.tar.gz/file",
        ("vlcs",),
        {
            "caltech": ("c", "caltech101"),
            "labelme": ("l",),
            "pascal": ("v", "voc2007", "voc"),
            "sun": ("s", "sun09"),
        },
        5,
        numbered=("bird", "car", "chair", "dog", "person"),
    ),
}


def read_photos(
    shape: Shape,
    dataset: str,
    source: str | Sequence[str] | None,
    target: str,
    holdout: float = 0.1,
    known: int | None = None,
) -> Domains:
    """`source=None` takes every domain but the target. `known` makes an open set with that many known classes."""
    if dataset not in BENCHMARKS:
        raise unknown("photo dataset", dataset, BENCHMARKS)
    benchmark = BENCHMARKS[dataset]
    sources, target = choose_domains(benchmark, source, target)
    check_holdout(holdout)
    if known is not None:
        check_known(known, benchmark.class_count + benchmark.open_set)

    listings = {domain: list_domain(benchmark, domain) for domain in (*sources, target)}
    warnings = [warning for listing in listings.values() for warning in listing.warnings]
    index = _classes(benchmark, [listings[domain] for domain in sources], known is not None)
    labels = {domain: _labels(benchmark, listing, index) for domain, listing in listings.items()}

    for domain, numbers in labels.items():
        count = len(np.unique(numbers[numbers < len(index.classes)])) if numbers is not None else benchmark.class_count
        if count != benchmark.class_count:
            warnings.append(
                f"{listings[domain].root} has {count} classes of {benchmark.title}, not {benchmark.class_count}."
            )

    def decode(domain: str) -> Split:
        """The whole domain goes into one store, which every task on it shares."""
        listing, numbers = listings[domain], labels[domain]
        decoded = decode_files(listing.paths, shape)
        warnings.extend(decoded.warnings)
        names = [listing.names[row] for row in decoded.kept]
        split = Split.of(decoded.store, names, None if numbers is None else numbers[decoded.kept])
        keep_others = benchmark.open_set and domain == target
        return split if keep_others else split.subset(split.labels < len(index.classes))

    train, validation = zip(*(_source(decode(d), d, listings[d], holdout) for d in sources), strict=True)
    adapted = decode(target)
    if _has_parts(listings[target]):
        adapted = _part(adapted, "test")
    if known is not None:
        adapted = adapted.subset((adapted.labels < known) | (adapted.labels >= benchmark.unknown_from))
    classes = [*index.classes, UNKNOWN] if benchmark.open_set else index.classes
    domains = Domains(
        classes, Split.pool(train), Split.pool(validation), adapted, adapted, sources, benchmark.open_set, warnings
    )
    return domains if known is None else open_split(domains, known)


def choose_domains(benchmark: Benchmark, source: str | Sequence[str] | None, target: str) -> tuple[list[str], str]:
    names = {_plain(other): name for name, others in benchmark.domains.items() for other in (name, *others)}

    def domain(name: str) -> str:
        if _plain(name) not in names:
            raise unknown(f"{benchmark.title} domain", name, benchmark.domains)
        return names[_plain(name)]

    target = domain(target)
    if source is None:
        source = benchmark.default_source or [name for name in benchmark.domains if name != target]
    sources = list(dict.fromkeys(map(domain, source.split(",") if isinstance(source, str) else source)))
    if not sources or target in sources:
        others = ", ".join(name for name in benchmark.domains if name != target)
        raise UdaError(f"The source must differ from the target, {target}. Set data.source to any of: {others}.")
    return sources, target


def list_domain(benchmark: Benchmark, domain: str) -> Listing:
    listing = list_images(_domain_folder(benchmark, domain))
    if domain == "test" and (table := listing.root / "image_list.txt").exists():
        return _with_listed_labels(listing, table, benchmark.numbered)
    if domain == "test" and all(name.startswith("trunk") for name in listing.names):
        return listing
    if _has_parts(listing):
        # `full` repeats `train` and `crossval`.
        parts = ("full/", "test/") if (listing.root / "full").is_dir() else ("train/", "crossval/", "test/")
        names = [name for name in listing.names if name.startswith(parts) and name.count("/") > 1]
        listing = Listing(listing.root, names, [name.split("/")[1] for name in names])
    else:
        listing = by_folder(listing)
    numbered = {str(number): name for number, name in enumerate(benchmark.numbered)}
    return replace(listing, labels=[numbered.get(label, label) for label in listing.labels])


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())


def _subfolders(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """The subfolders with these names, in this order, whatever their case and punctuation."""
    try:
        present = sorted(entry for entry in folder.iterdir() if not is_hidden(entry.name))
    except OSError:
        return
    for name in dict.fromkeys(map(_plain, names)):
        yield from (entry for entry in present if _plain(entry.name) == name and entry.is_dir())


def _domain_folder(benchmark: Benchmark, domain: str) -> Path:
    root = data_root()
    level = list(_subfolders(root, benchmark.folders))
    if _plain(root.name) in map(_plain, benchmark.folders):
        level.append(root)
    for _ in range(4):
        for folder in level:
            if found := next(_subfolders(folder, (domain, *benchmark.domains[domain])), None):
                return found
        level = [inner for folder in level for inner in _subfolders(folder, (*WRAPPERS, *benchmark.folders))]
    raise UdaError(
        f"{benchmark.title} has no '{domain}' folder under {root}. Get the dataset from {benchmark.address} and unpack "
        f"it so that {root / benchmark.folders[0] / domain} holds its images, or set UDA_DATA_ROOT to where it is."
    )


def _with_listed_labels(listing: Listing, table: Path, classes: Sequence[str]) -> Listing:
    """VisDA's test images lie in folders that are not classes, and its first release gave no labels."""
    if len(table.read_text("utf-8-sig").partition("\n")[0].split()) < 2:
        return listing
    rows = read_rows(table)
    numbers = ClassIndex([str(number) for number in range(len(classes))]).numbers([row.label for row in rows], table)
    labels = {name: classes[n] for name, n in zip(match_rows(rows, listing, table), numbers, strict=True) if name}
    return Listing(listing.root, sorted(labels), [labels[name] for name in sorted(labels)])


def _classes(benchmark: Benchmark, sources: list[Listing], known_first: bool) -> ClassIndex:
    if bare := [listing.root for listing in sources if not listing.labels]:
        raise UdaError(f"{bare[0]} has no labels, so it cannot be a source.")
    classes = list(benchmark.only)
    for listing in [] if classes else sources:
        index = ClassIndex(classes)
        classes = in_order([*classes, *(label for label in set(listing.labels) if index.find(label) is None)])
    if known_first:
        first = ClassIndex(benchmark.known_first)
        classes.sort(key=lambda name: first.find(name) is None)
    return ClassIndex(classes, benchmark.class_aliases)


def _labels(benchmark: Benchmark, listing: Listing, index: ClassIndex) -> np.ndarray | None:
    """Class numbers. Classes that the benchmark leaves out get the number after the last."""
    if not listing.labels:
        return None
    if not benchmark.only:
        return index.numbers(listing.labels, listing.root)
    numbers = {label: index.find(label) for label in set(listing.labels)}
    return np.array([len(index.classes) if numbers[label] is None else numbers[label] for label in listing.labels])


def _has_parts(listing: Listing) -> bool:
    """One layout of VLCS has a fixed 70/30 split within each domain."""
    return (listing.root / "test").is_dir()


def _part(split: Split, name: str, inside: bool = True) -> Split:
    return split.subset(np.array([path.startswith(f"{name}/") == inside for path in split.names], bool))


def _source(split: Split, domain: str, listing: Listing, holdout: float) -> tuple[Split, Split]:
    """(train, validation), by PACS's official lists where they are found."""
    if _has_parts(listing):
        split = _part(split, "test", inside=False)
    near = [folder / inner for folder in listing.root.absolute().parents[:3] for inner in ("splits", "")]
    for folder in (*near, data_root() / "lists" / "pacs_full") if holdout else ():
        tables = [folder / f"{domain}_{part}_kfold.txt" for part in ("train", "crossval")]
        if all(table.is_file() for table in tables):
            listed = [set(match_rows(read_rows(table), listing, table)) for table in tables]
            train, validation = (split.subset(np.array([n in names for n in split.names], bool)) for names in listed)
            if not len(train):
                raise UdaError(f"{tables[0]} lists none of the images in {listing.root}. Replace or remove it.")
            return train, validation
    return hold_out(split, holdout)
