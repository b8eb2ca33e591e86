"""The small datasets that can stand as either domain, by name."""

from collections.abc import Callable

from uda_lightning.data.arrays import Labelled
from uda_lightning.data.readers.cifar_stl import OBJECTS
from uda_lightning.data.readers.digits import DIGITS
from uda_lightning.data.readers.signs import SIGN_SOURCES, gtsrb
from uda_lightning.data.splits import Shape

__all__ = ["BUILTIN", "Labelled"]

# Each gives images at the shape asked for, except "pictograms": RGBA at twice the size.
BUILTIN: dict[str, Callable[[Shape], Labelled]] = {**DIGITS, **SIGN_SOURCES, "gtsrb": gtsrb, **OBJECTS}
