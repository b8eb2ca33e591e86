"""The marked exception: target labels for the supervised baselines."""

from dataclasses import replace

import numpy as np

from uda_lightning.data.splits import UNLABELLED, Domains, Split
from uda_lightning.errors import InvalidCombination

# Where the adaptation images are also the test set, at most this share of a class is trained on.
LARGEST_TRAINING_SHARE = 0.8


def reveal_labels(domains: Domains, shots: int | str, seed: int) -> tuple[Domains, Split]:
    """Pick `shots` labelled target images per class, or "all". What is picked is never scored."""
    target = domains.target
    scored_here = domains.target_test is target
    if shots == "all" and not scored_here and target.labelled:
        return domains, target.subset(np.flatnonzero(target.labels != UNLABELLED))
    random = np.random.default_rng(seed)
    picked = np.zeros(len(target), bool)
    for label in np.setdiff1d(target.labels, [UNLABELLED]):
        rows = random.permutation(np.flatnonzero(target.labels == label))
        available = max(1, int(LARGEST_TRAINING_SHARE * len(rows))) if scored_here else len(rows)
        picked[rows[: available if shots == "all" else min(int(shots), available)]] = True
    if not picked.any():
        raise InvalidCombination(
            "This method trains on target labels, and the target has none. Give data.target_labels=."
        )
    if scored_here:
        unseen = replace(target, labels=np.where(picked, UNLABELLED, target.labels))
        domains = replace(domains, target=unseen, target_test=unseen)
    return domains, target.subset(np.flatnonzero(picked))
