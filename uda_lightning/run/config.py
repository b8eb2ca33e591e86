"""Compose a run's configuration with Hydra. Nothing here imports torch, so mistakes are reported at once."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import hydra
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from uda_lightning import conf
from uda_lightning.errors import UdaError, unknown
from uda_lightning.run.overrides import key_of, normalize, quoted

Config = dict[str, Any]
GROUPS = ("method", "data", "backbone", "augment", "trainer", "logger", "experiment")


def regime(config: DictConfig | Mapping[str, Any]) -> str:
    """Which of the `recipes` applies."""
    if config["data"]["task"] == "segmentation":
        return "segmentation"
    backbone = config["backbone"]
    return "frozen" if backbone.get("frozen") else "pretrained" if backbone.get("pretrained") else "scratch"


def _recipe(key: str, default: Any = None, *, _root_: DictConfig) -> Any:
    """`${recipe:key,default}` is `key` in the recipe that fits the run's backbone and task."""
    return OmegaConf.select(_root_, f"recipes.{regime(_root_)}.{key}", default=default)


OmegaConf.register_new_resolver("recipe", _recipe, replace=True)


def choices(group: str, config_dirs: Sequence[Path] = ()) -> list[str]:
    folders = [Path(root, group) for root in (*conf.__path__, *config_dirs)]
    return sorted({file.relative_to(top).with_suffix("").as_posix() for top in folders for file in top.rglob("*.yaml")})


def compose(overrides: Sequence[str], config_dirs: Sequence[Path] = (), complete: bool = True) -> Config:
    """The resolved configuration, as plain values. Unless `complete`, keys may still lack a value."""
    overrides = [normalize(override) for override in overrides]
    try:
        config = _compose(overrides, config_dirs)
        chosen = config.hydra.runtime.choices
        settings = OmegaConf.masked_copy(config, [key for key in map(str, config) if key != "hydra"])
        resolved: Any = OmegaConf.to_container(settings, resolve=True, throw_on_missing=False)
    except (HydraException, OmegaConfBaseException) as error:
        raise _explain(error, overrides, config_dirs) from error
    del resolved["recipes"]
    for group in ("method", "data", "backbone", "logger"):
        resolved[group].setdefault("name", chosen[group])
    for key, value in leaves(resolved):
        if complete and value == "???":
            raise UdaError(f"{key} has no default here. Give it as {key}=...")
    _check_types(resolved, overrides, config_dirs)
    return resolved | {"experiment": chosen.get("experiment")}


def leaves(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _compose(overrides: Sequence[str], config_dirs: Sequence[Path]) -> DictConfig:
    for folder in config_dirs:
        if not folder.is_dir():
            raise UdaError(f"The config folder {folder} does not exist.")
    search = ",".join(quoted(f"file://{folder.resolve()}") for folder in config_dirs)
    with hydra.initialize_config_module(conf.__name__, version_base="1.3"):
        return hydra.compose("config", [*overrides, f"hydra.searchpath=[{search}]"], return_hydra_config=True)


def _defaults(overrides: Sequence[str], config_dirs: Sequence[Path]) -> dict[str, Any]:
    """Every key of the chosen groups, with its value before any other override."""
    config = _compose([override for override in overrides if key_of(override) in GROUPS], config_dirs)
    settings = OmegaConf.masked_copy(config, [key for key in map(str, config) if key != "hydra"])
    plain: Any = OmegaConf.to_container(settings, resolve=True)
    return dict(leaves(plain))


def _check_types(config: Config, overrides: Sequence[str], config_dirs: Sequence[Path]) -> None:
    """Refuse text where a number or a switch belongs, here rather than in the middle of training."""
    values = dict(leaves(config))
    suspects = [
        key
        for key in map(key_of, overrides)
        if isinstance(values.get(key), str) and not key.startswith(("trainer.", "out", "data.source", "data.target"))
    ]
    defaults = _defaults(overrides, config_dirs) if suspects else {}
    for key in suspects:
        if isinstance(defaults.get(key), int | float):
            kind = "true or false" if isinstance(defaults[key], bool) else "a number"
            raise UdaError(f"{key} must be {kind}, such as {str(defaults[key]).lower()}, not '{values[key]}'.")
    for key, least in (("seed", 0), ("steps", 1), ("validations", 1), ("data.batch_size", 2)):
        if type(values[key]) is not int or not least <= values[key] < 2**32:
            raise UdaError(f"{key} must be a whole number of at least {least}, not {values[key]}.")


def _explain(error: Exception, overrides: Sequence[str], config_dirs: Sequence[Path]) -> UdaError:
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.partition("/")
        return unknown(group, name, choices(group, config_dirs))
    if match := re.search(r"Could not override '([^']+)'", str(error)):
        keys = [key for key in _defaults(overrides, config_dirs) if not key.startswith("recipes.")]
        return unknown("key", match[1], [*GROUPS, *keys])
    if "Ambiguous value" in str(error):
        return UdaError("Several values separated by commas are a sweep: add -m. For a list, write [a,b].")
    return UdaError(f"The configuration is invalid: {str(error).strip().splitlines()[0]}")
