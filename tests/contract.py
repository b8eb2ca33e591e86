"""Which methods the contract suite covers: every one that has a config."""

from uda_lightning.run.build import target_of
from uda_lightning.run.config import choices, compose

CONFIGURED = {name: compose([f"method={name}", "backbone=compact"]) for name in choices("method")}


def overrides_for(name):
    """The tiny problem of a kind that the method supports."""
    kind = target_of(CONFIGURED[name], "method")
    if "classification" not in kind.tasks:
        return [f"method={name}", "data=toy_pixels", "backbone=toy_pixels"]
    return [f"method={name}", *(["data.open_set=true"] if getattr(kind, "needs_open_set", False) else [])]
