"""Matching classes by name, so that a class that one side lacks shifts nothing."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from uda_lightning.errors import UdaError, unknown


def nfc(text: str) -> str:
    """macOS writes accents and Japanese voicing marks apart from their letters; others write them joined."""
    return unicodedata.normalize("NFC", text)


def loose(name: str) -> str:
    """What survives retyping and spreadsheets: `Back Pack` is `back_pack` and `007` is `7`, but `A` is not `a`."""
    plain = unicodedata.normalize("NFKC", name).strip()
    if number := re.fullmatch(r"0*([0-9]+)(\.0+)?", plain):
        return number[1]
    if len(nfc(name)) == 1:
        return nfc(name)
    between_words, full_stop = r"(?<=[^\W_])[\s_-]+(?=[^\W_0-9])", r"(?<=\w\w)\.$"
    return re.sub(rf"{between_words}|{full_stop}|\s", "", plain.casefold())


def in_order(names: Iterable[str]) -> list[str]:
    """Each name once, alphabetically, with 2 before 10."""

    def key(name: str) -> tuple[str, str]:
        return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()), name

    return sorted(set(names), key=key)


class ClassIndex:
    """Finds a class by its exact name, or else by a spelling or alias that fits no other class."""

    def __init__(self, classes: Sequence[str], aliases: Mapping[str, str] | None = None) -> None:
        self.classes = list(classes)
        self.exact = {nfc(name): number for number, name in enumerate(classes)}
        self.spellings: dict[str, set[int]] = defaultdict(set)
        for name, number in self.exact.items():
            self.spellings[loose(name)].add(number)
        for alias, name in (aliases or {}).items():
            if (meant := self.find(name)) is not None:
                self.spellings.setdefault(loose(alias), {meant})

    def find(self, name: str) -> int | None:
        if (number := self.exact.get(nfc(name))) is not None:
            return number
        fitting = self.spellings.get(loose(name), set())
        return next(iter(fitting)) if len(fitting) == 1 else None

    def numbers(self, labels: Sequence[str], where: object) -> np.ndarray:
        """The index of each label. A label that is no class is an error."""
        found = {label: self.find(label) for label in set(labels)}
        if strangers := in_order(label for label, number in found.items() if number is None):
            others = f" Also unknown: {', '.join(strangers[1:10])}." if strangers[1:] else ""
            raise UdaError(
                f"{where} has a class that the source lacks. "
                f"{unknown('class', strangers[0], self.classes[:1000])}{others}"
            )
        return np.array([found[label] for label in labels], np.int64)
