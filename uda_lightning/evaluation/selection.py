"""Choose among checkpoints or runs by their scores. Nothing here imports torch."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

RULES = ("source_validation", "entropy", "information", "bnm", "snd", "dev", "class_ami", "ensemble")
NEED_HELD_OUT_SOURCE = ("source_validation", "dev")
DEFAULT_RULE = "bnm"
# A search would exploit a score that rewards equal class shares, or mere confidence.
SEARCH_RULE = "class_ami"
# Under select=guarded, a larger fall from the unadapted model's score counts as harm.
LARGEST_FALLS = {"class_ami": 0.15, "source_validation": 0.15}
# class_ami also wavers in runs that gain. So a fall this small counts only if predictions became less distinct too.
CONFIRMED_FALLS = {"class_ami": 0.05}

Row = TypeVar("Row", bound=Mapping[str, Any])


def choose(candidates: Sequence[Row], rule: str) -> Row:
    """The candidate with the highest `label_free/RULE`, and the latest of equals. Collapsed ones come last."""
    return max(reversed(candidates), key=lambda row: (not row["label_free/collapsed"], row[f"label_free/{rule}"]))


def harm(unadapted: Mapping[str, Any], adapted: Mapping[str, Any]) -> str | None:
    """The label-free evidence, if there is any, that adapting made the model worse."""
    if adapted["label_free/collapsed"]:
        return "the adapted model has collapsed onto a few classes"
    less_distinct = adapted["label_free/bnm"] < unadapted["label_free/bnm"]
    for name, largest_fall in (LARGEST_FALLS | (CONFIRMED_FALLS if less_distinct else {})).items():
        before, after = (row.get(f"label_free/{name}", 0) for row in (unadapted, adapted))
        if before - after > largest_fall:
            return f"{name} fell from {before:.2f} to {after:.2f}"
    return None


def agreement_between_runs(results: Sequence[Mapping[str, Any]]) -> list[float]:
    """For the `results.json` of runs on one target, how often each agrees with the majority of the sound ones."""
    votes = [result["sample_predictions"].split() for result in results]
    sound = [vote for vote, result in zip(votes, results, strict=True) if not result["label_free"]["collapsed"]]
    majority = [Counter(column).most_common(1)[0][0] for column in zip(*sound or votes, strict=False)]
    return [sum(map(str.__eq__, vote, majority)) / len(majority) for vote in votes]
