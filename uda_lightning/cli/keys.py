"""`key=value` arguments for the commands that need no Hydra. Values are plain text, so any path works as it is."""

import argparse
import re
from collections.abc import Mapping, Sequence

from uda_lightning.errors import UdaError, unknown


def parse(command: str, description: str, keys: Mapping[str, str], required: Sequence[str]) -> dict[str, str]:
    """`keys` holds the help of each key."""
    parser = argparse.ArgumentParser(
        command,
        usage=" ".join([command, *(f"{key}=..." for key in required), "[key=value ...]"]),
        description=description,
        epilog="\n".join(["keys:", *(f"  {key + '=':<12}{text}" for key, text in keys.items())]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    values: dict[str, str] = {}
    for word in parser.parse_args().words:
        key, equals, value = word.partition("=")
        if equals and key in values:
            raise UdaError(f"{key}= is given twice. Keep one.")
        if equals and key in keys:
            values[key] = value
        elif equals and re.fullmatch(r"[a-z_]+", key):
            raise unknown("key", key, keys)
        elif values:  # the shell has split a path at a space
            values[next(reversed(values))] += f" {word}"
        else:
            raise UdaError(f"'{word}' is not of the form key=value, such as {required[0]}=runs/mine. See --help.")
    for key in (*required, *values):
        if not values.get(key):
            raise UdaError(f"Give {key}=: {keys[key]}.")
    return values


def switch(values: Mapping[str, str], key: str) -> bool:
    text = values.get(key, "false").lower()
    if text not in ("true", "false"):
        raise UdaError(f"{key} must be true or false, not '{values[key]}'.")
    return text == "true"
