"""Command-line overrides as people type them, made acceptable to Hydra."""

from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from uda_lightning.errors import UdaError

# Text that is never a number, a list or a sweep.
TEXT_KEYS = ("out", "resume", "data.characters")


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def quoted(text: str) -> str:
    return QuotedString(text.replace("${", r"\${"), Quote.single).with_quotes()


def as_override(key: str, value: Any) -> str:
    """An override for a Python value."""

    def literal(item: Any) -> str:
        if isinstance(item, list | tuple):
            return f"[{','.join(map(literal, item))}]"
        return quoted(str(item)) if isinstance(item, str | Path) else "null" if item is None else str(item)

    return f"{key}={literal(value)}"


def normalize(override: str) -> str:
    """Quote paths and other text that Hydra's grammar would reject or split."""
    if override.startswith("~"):
        return override
    key, equals, value = override.partition("=")
    if not equals or not key:
        raise UdaError(f"'{override}' is not of the form key=value, such as method=mcd. See --help.")
    if key_of(key) == "trainer.max_steps":
        key = "steps"
    elif key.startswith("trainer."):
        key = f"++{key}"  # any argument of Lightning's Trainer, not only those in the config
    already_quoted = value[:1] in ("'", '"') and _parses(override)
    is_text = key in TEXT_KEYS or (key.startswith(("data.", "backbone.", "method.")) and _is_path(value))
    if not already_quoted and value != "null" and (is_text or not _parses(override)):
        value = quoted(value)
    return f"{key}={value}"


def _is_path(value: str) -> bool:
    # A folder that happens to be called "128" must not turn a number into text.
    return any(mark in value for mark in "/\\,[] ") and len(value) < 255 and Path(value).exists()


def _parses(override: str) -> bool:
    try:
        OverridesParser.create().parse_overrides([override])
    except HydraException:
        return False
    return True
