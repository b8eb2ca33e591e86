"""Objects from a configuration."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pydoc import locate
from typing import Any

import numpy as np
import torch

from uda_lightning.data.augment import Augment
from uda_lightning.data.splits import Domains, Shape
from uda_lightning.data.views import Views
from uda_lightning.engine.method import Method
from uda_lightning.engine.optimizers import OptimizerSettings
from uda_lightning.engine.setup import Facts, Setup
from uda_lightning.errors import InvalidCombination, UdaError, unknown
from uda_lightning.nets.backbone import Backbone
from uda_lightning.run.config import Config, choices, compose
from uda_lightning.run.source_free import without_source
from uda_lightning.tasks.classification import Classification

# Keys that every config of a group has; the others are arguments of its `_target_`.
COMMON_KEYS = {
    "method": {"name", "_target_", "batch_norm"},
    "backbone": {"name", "_target_"},
    "data": {"name", "_target_", "task", "metric", "size", "channels", "batch_size", "balance", "score", "paths"},
}
# Target images scored under `data.score=train`.
TUNING_SAMPLE = 10_000


def target_of(config: Config, group: str, base: type | None = None) -> Any:
    """The class or function that a group's config names."""
    path = config[group].get("_target_")
    found = locate(path) if isinstance(path, str) else None
    if found is None:
        raise UdaError(f"{group}._target_ is '{path}', which cannot be imported. Check its spelling and PYTHONPATH.")
    if base and not (isinstance(found, type) and issubclass(found, base)):
        raise UdaError(f"{group}._target_ must be a subclass of {base.__name__}, and {path} is not.")
    return found


def arguments_of(config: Config, group: str) -> dict[str, Any]:
    return {key: value for key, value in config[group].items() if key not in COMMON_KEYS[group]}


def call(target: Callable[..., Any], section: str, /, *given: Any, **settings: Any) -> Any:
    """Call `target`, with a plain message for a setting that it does not take."""
    parameters = inspect.signature(target).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for key in settings.keys() - parameters.keys():
            raise unknown("key", f"{section}.{key}", (f"{section}.{name}" for name in list(parameters)[len(given) :]))
    return target(*given, **settings)


def check_combination(config: Config) -> None:
    """Refuse a method, data and backbone that cannot work together, and name those that can."""
    task, frozen = config["data"]["task"], config["backbone"].get("frozen")
    method, backbone, data = (f"{group}={config[group]['name']}" for group in ("method", "backbone", "data"))

    def method_fits(candidate: Config) -> bool:
        kind = target_of(candidate, "method", Method)
        return task in kind.tasks and not (frozen and kind.needs_images)

    def backbone_fits(candidate: Config) -> bool:
        return "_target_" not in candidate["backbone"] or task in target_of(candidate, "backbone", Backbone).tasks

    if not backbone_fits(config):
        fitting = [name for name in choices("backbone") if name != "timm" and backbone_fits(_with("backbone", name))]
        raise InvalidCombination(f"{backbone} cannot do {task}, which {data} needs. These can: {', '.join(fitting)}.")
    if not method_fits(config):
        fitting = [name for name in choices("method") if method_fits(_with("method", name))]
        setting = f"{task} ({data})" + (" on frozen features" if frozen else "")
        raise InvalidCombination(f"{method} cannot do {setting}. These can: {', '.join(fitting)}.")


def _with(group: str, name: str) -> Config:
    return compose([f"{group}={name}"])


def build_backbone(config: Config, **changes: Any) -> Backbone:
    return call(target_of(config, "backbone", Backbone), "backbone", **arguments_of(config, "backbone") | changes)


def read_domains(config: Config, backbone: Backbone, datasets: Mapping[str, Any]) -> Domains:
    if config["data"]["score"] not in ("test", "train"):
        raise unknown("data.score", config["data"]["score"], ("test", "train"))
    shape = Shape(*backbone.stored_size, backbone.channels)
    arguments = arguments_of(config, "data") | dict(datasets)
    read = partial(call, target_of(config, "data"), "data", shape, **arguments)
    domains = without_source(config, shape, arguments, read) if config["method"].get("start") else read()
    if config["data"]["score"] == "train" and domains.target_test is not domains.target:
        return replace(domains, target_test=domains.target.sample(TUNING_SAMPLE))
    return domains


def facts_of(domains: Domains) -> Facts:
    return Facts(
        classes=list(domains.classes),
        source_counts=np.bincount(domains.source.labels.clip(0), minlength=len(domains.classes)).tolist(),
        target_size=len(domains.target),
        source_domains=len(domains.source.stores),
        open_set=domains.open_set,
        mask_style=domains.mask_style,
    )


def build_method(config: Config, backbone: Backbone, facts: Facts) -> Method:
    task, views = _task_and_views(config, backbone, facts)
    setup = Setup(
        backbone=backbone,
        task=task,
        views=views,
        facts=facts,
        steps=config["steps"],
        optimizer=call(OptimizerSettings, "optimizer", **config["optimizer"]),
        batch_norm=config["method"]["batch_norm"],
        seed=config["seed"],
        capture=config["engine"]["capture"],
        compile=config["engine"]["compile"],
    )
    torch.manual_seed(config["seed"])
    return call(target_of(config, "method", Method), "method", setup, **arguments_of(config, "method"))


def _task_and_views(config: Config, backbone: Backbone, facts: Facts) -> tuple[Classification, Views]:
    augment = {kind: call(Augment, f"augment.{kind}", **values) for kind, values in config["augment"].items()}
    inputs = (backbone.preprocess(), backbone.channels, augment)
    if config["data"]["task"] == "segmentation":
        from uda_lightning.data.pixel_views import PixelViews
        from uda_lightning.tasks.segmentation import Segmentation

        return Segmentation(facts.classes, balanced=config["data"]["balance"] == "classes"), PixelViews(*inputs)
    task = Classification(len(facts.classes), facts.open_set)
    if backbone.frozen:
        from uda_lightning.data.features import FeatureViews

        return task, FeatureViews(*inputs)
    return task, Views(*inputs)
