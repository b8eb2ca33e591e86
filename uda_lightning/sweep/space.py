"""Search spaces: Hydra's sweep grammar, and `around(factor)` for a range relative to the default."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hydra.core.override_parser.types import IntervalSweep, RangeSweep

from uda_lightning.errors import UdaError
from uda_lightning.run.config import Config, leaves
from uda_lightning.sweep.grid import parse

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

AROUND = re.compile(r"around\(\s*(\d+(?:\.\d+)?)\s*\)")


def is_range(override: str) -> bool:
    return bool(AROUND.fullmatch(override.partition("=")[2])) or parse(override).is_sweep_override()


def own_space(config: Config, fixed: set[str]) -> dict[str, str]:
    """The ranges under `search:`, without those that do not apply to this run."""
    values = dict(leaves(config))
    return {
        key: str(text)
        for key, text in leaves(config["search"])
        if text is not None and key in values and key not in fixed and (values[key] or not AROUND.fullmatch(str(text)))
    }


def distribution(key: str, text: str, default: Any) -> "BaseDistribution":
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    try:
        if match := AROUND.fullmatch(text):
            if type(default) not in (int, float) or default <= 0:
                raise ValueError(f"its default, {default}, is not a positive number")
            low, high = default / float(match[1]), default * float(match[1])
            if type(default) is int:
                return IntDistribution(max(1, round(low)), round(high), log=True)
            return FloatDistribution(low, high, log=True)
        parsed = parse(f"{key}={text}")
        sweep = parsed.value()
        if isinstance(sweep, IntervalSweep):
            kind: Any = IntDistribution if type(sweep.start) is int else FloatDistribution
            return kind(sweep.start, sweep.end, log="log" in sweep.tags)
        if isinstance(sweep, RangeSweep) and isinstance(numbers := sweep.range(), range):
            return IntDistribution(numbers[0], numbers[-1], step=numbers.step)
        if not parsed.is_sweep_override():
            raise ValueError("it is not around(...), interval(...), range(...) or choice(...)")
        return CategoricalDistribution(list(parsed.sweep_string_iterator()))
    except (ValueError, IndexError, ZeroDivisionError) as error:
        raise UdaError(f"{key}={text} cannot be searched: {error}.") from error


def defaults_within(space: Mapping[str, "BaseDistribution"], config: Config) -> dict[str, Any]:
    """The run's own values, where the space holds them."""
    values, within = dict(leaves(config)), {}
    for key, one in space.items():
        value = values.get(f"{key}.name", values.get(key))
        if hasattr(one, "choices"):
            if same := [choice for choice in one.choices if choice.lower() == str(value).lower()]:
                within[key] = same[0]
        elif isinstance(value, int | float) and one._contains(value):
            within[key] = value
    return within


def as_overrides(values: Mapping[str, Any]) -> list[str]:
    """Rounded, so that a trial can be read and typed."""
    return [f"{key}={float(f'{value:.3g}') if isinstance(value, float) else value}" for key, value in values.items()]
