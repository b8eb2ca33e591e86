"""The small datasets that can stand as either domain, by name."""

from collections.abc import Callable

from uda_lightning.data.arrays import Labelled
from uda_lightning.data.readers.digits import DIGITS
from uda_lightning.data.splits import Shape

BUILTIN: dict[str, Callable[[Shape], Labelled]] = {**DIGITS}
