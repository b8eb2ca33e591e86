"""Unsupervised domain adaptation for images.

The names below load on first use, so that importing the package does not wait for torch.
"""

from importlib import import_module
from typing import Any

HOMES = {
    "train": "run.api",
    "train_many": "sweep.api",
    "Run": "run.folder",
    "Method": "engine.method",
    "Setup": "engine.setup",
    "Stage": "engine.stages",
    "Batch": "data.views",
    "UdaError": "errors",
    "predict": "run.predict",
    "export": "run.export",
}
__all__ = list(HOMES)


def __getattr__(name: str) -> Any:
    if name not in HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{HOMES[name]}"), name)
