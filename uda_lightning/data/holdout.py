"""Setting source images aside for validation."""

import numpy as np

from uda_lightning.data.splits import Split
from uda_lightning.errors import UdaError


def check_holdout(share: float) -> None:
    if not isinstance(share, int | float) or not 0 <= share < 1:
        raise UdaError(f"holdout is the share of source images set aside, from 0 to below 1; got {share!r}.")


def hold_out(split: Split, share: float) -> tuple[Split, Split]:
    """(train, validation): `share` of each class but never all of it, and the same images whatever the run's seed."""
    order = np.random.default_rng(0).permutation(len(split))
    order = order[np.argsort(split.labels[order], kind="stable")]
    _, starts, counts = np.unique(split.labels[order], return_index=True, return_counts=True)
    # Rounding the running total keeps the overall share when each class is too small to give a whole image.
    quotas = np.minimum(np.diff(np.rint(np.cumsum(counts) * share), prepend=0), counts - 1)
    held = np.empty(len(split), bool)
    held[order] = np.arange(len(split)) - np.repeat(starts, counts) < np.repeat(quotas, counts)
    return split.subset(~held), split.subset(held)
