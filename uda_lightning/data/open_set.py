"""Open-set problems: the target holds classes that the source lacks."""

from dataclasses import replace

import numpy as np

from uda_lightning.data.splits import Domains, Split
from uda_lightning.errors import UdaError

UNKNOWN = "unknown"


def open_split(domains: Domains, known: int) -> Domains:
    """The source keeps its first `known` classes. The target keeps every image, and the others become `unknown`."""
    check_known(known, len(domains.classes))

    def source_part(split: Split) -> Split:
        return split.subset(split.labels < known)

    def target_part(split: Split) -> Split:
        return replace(split, labels=np.minimum(split.labels, known))

    target = target_part(domains.target)
    return replace(
        domains,
        classes=[*domains.classes[:known], UNKNOWN],
        source=source_part(domains.source),
        source_test=source_part(domains.source_test),
        target=target,
        target_test=target if domains.target_test is domains.target else target_part(domains.target_test),
        open_set=True,
    )


def check_known(known: int, classes: int) -> None:
    if not isinstance(known, int) or not 1 <= known < classes:
        raise UdaError(f"known counts the classes that the source keeps: from 1 to {classes - 1}; got {known!r}.")
