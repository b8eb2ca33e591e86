"""The proxy A-distance (Ben-David et al., 2007): how well a linear classifier tells two domains apart."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uda_lightning.errors import UdaError

SAMPLE = 1000  # of each domain; half of them train the SVM
MIXTURE_STEPS = 10


def proxy_a_distance(a: ArrayLike, b: ArrayLike, sample: int = SAMPLE) -> float:
    """2 (1 - 2 e), where e is the held-out error of a linear SVM: 0 for domains that look alike, 2 for separable ones.

    `a` and `b` are (N, D) features. Equally many rows of each are used, so that guessing errs half the time.
    """
    from sklearn.svm import LinearSVC

    sides, random = [np.asarray(side, np.float64) for side in (a, b)], np.random.default_rng(0)
    count = min(sample, *map(len, sides))
    if count < 2:
        raise UdaError("The proxy A-distance needs at least two images of each domain.")
    features = np.stack([side[random.permutation(len(side))[:count]] for side in sides], 1).reshape(2 * count, -1)
    domains, half = np.arange(2 * count) % 2, count // 2 * 2
    # A common scale lets one penalty suit every network.
    features -= features[:half].mean(0)
    features /= np.sqrt(np.square(features[:half]).sum(1).mean()) or 1
    svm = LinearSVC(dual=False).fit(features[:half], domains[:half])
    error = 1 - svm.score(features[half:], domains[half:])
    return max(0.0, 2 * (1 - 2 * float(error)))


def between_sources(sources: Mapping[str, np.ndarray]) -> list[dict[str, Any]]:
    """The distance between each pair of source domains."""
    return [
        {"sources": [first, second], "distance": proxy_a_distance(sources[first], sources[second])}
        for first, second in combinations(sources, 2)
    ]


def to_mixtures(sources: Mapping[str, np.ndarray], target: np.ndarray) -> list[dict[str, Any]]:
    """The target's distance to each mixture of the sources. All mixtures have the same size."""
    random = np.random.default_rng(0)
    pools = [random.permutation(features) for features in sources.values()]
    size = min(SAMPLE, *map(len, pools))
    return [
        {
            "weights": dict(zip(sources, weights, strict=True)),
            "distance": proxy_a_distance(_mix(pools, weights, size), target),
        }
        for weights in mixture_weights(len(sources))
    ]


def mixture_weights(count: int) -> Iterator[list[float]]:
    """Every `count` multiples of 0.1 that sum to 1."""
    for parts in product(range(MIXTURE_STEPS + 1), repeat=count - 1):
        if sum(parts) <= MIXTURE_STEPS:
            yield [part / MIXTURE_STEPS for part in (*parts, MIXTURE_STEPS - sum(parts))]


def _mix(pools: Sequence[np.ndarray], weights: Sequence[float], size: int) -> np.ndarray:
    counts = np.diff(np.rint(np.cumsum(weights) * size).astype(int), prepend=0)
    return np.concatenate([pool[:count] for pool, count in zip(pools, counts, strict=True)])
