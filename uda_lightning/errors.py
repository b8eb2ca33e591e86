"""Errors that commands show as a message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UdaError(Exception):
    """Something the user can fix. The message names the cause and the remedy."""


class InvalidCombination(UdaError):
    """The method, the data and the backbone cannot work together. A sweep skips such a job."""


class Interrupted(UdaError):
    """A signal stopped the run, after its checkpoint was saved."""

    def __init__(self, message: str, signal: int = 2) -> None:
        super().__init__(message)
        self.signal = signal


def unknown(kind: str, name: object, choices: Iterable[str]) -> UdaError:
    """The error for a misspelt name, with the nearest match or else every choice."""
    options = sorted(choices)
    typed = str(name).lower()
    # Swapped letters are the likeliest slip, and among short names difflib ranks them no higher than others.
    anagrams = [option for option in options if sorted(option) == sorted(typed)]
    nearest = get_close_matches(typed, anagrams or options, 1)
    remedy = f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(options)}."
    return UdaError(f"Unknown {kind} '{name}'. {remedy}")
