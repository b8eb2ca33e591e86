"""Hydra's sweep grammar: from a command line to the overrides of each job."""

import os
from collections.abc import Mapping, Sequence
from itertools import islice, product
from math import prod
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override

from uda_lightning.errors import UdaError, unknown
from uda_lightning.run.config import GROUPS, choices
from uda_lightning.run.overrides import key_of, normalize, quoted

MOST_JOBS = 10_000
# For each key, the overrides among which a job takes one.
Axes = dict[str, list[str]]


def parse(override: str) -> Override:
    return OverridesParser.create().parse_override(normalize(override))


def axes_of(overrides: Sequence[str], config_dirs: Sequence[Path]) -> Axes:
    """As in Hydra, the last override of a key wins."""
    return {key_of(override): _alternatives(override, config_dirs) for override in overrides}


def combinations(axes: Mapping[str, Sequence[str]]) -> list[list[str]]:
    if prod(map(len, axes.values())) > MOST_JOBS:
        raise UdaError(f"A sweep can have at most {MOST_JOBS:,} jobs. Split it, or search with sweep.trials=.")
    return [list(overrides) for overrides in product(*axes.values())]


def swept(axes: Axes) -> list[str]:
    return [key for key, alternatives in axes.items() if len(alternatives) > 1]


def _alternatives(override: str, config_dirs: Sequence[Path]) -> list[str]:
    parsed, key = parse(override), key_of(override)
    left, _, text = override.partition("=")
    if parsed.is_interval_sweep():
        raise UdaError(f"{override} has no end of values. Search it with sweep.trials=20, or list them: {key}=a,b,c.")
    if isinstance(pattern := parsed.value(), Glob):
        values = pattern.filter(choices(key, config_dirs))
    elif parsed.is_sweep_override():
        values = list(islice(parsed.sweep_string_iterator(), MOST_JOBS + 1))
    elif key != "out" and "," in text and all(map(os.path.exists, text.split(","))):
        values = [quoted(part) for part in text.split(",")]  # paths with characters that the grammar lacks
    else:
        return [override]
    if not values:
        raise UdaError(f"{override} gives no value, so the sweep would have no job.")
    if key in GROUPS:
        known = choices(key, config_dirs)
        for value in values:
            if value.strip("'\"") not in (*known, "null"):
                raise unknown(key, value, known)
    return [f"{left}={value}" for value in values]
