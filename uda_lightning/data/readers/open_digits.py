"""The digit benchmarks as open sets."""

from uda_lightning.data.open_set import check_known, open_split
from uda_lightning.data.readers.digits import CLASSES, read_digits
from uda_lightning.data.splits import Domains, Shape


def read_open_digits(shape: Shape, source: str, target: str, known: int) -> Domains:
    """The source keeps the digits below `known`."""
    check_known(known, len(CLASSES))
    return open_split(read_digits(shape, source, target), known)
