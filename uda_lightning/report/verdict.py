"""What a reader should conclude from a run's results."""

from collections.abc import Mapping
from typing import Any, NamedTuple

# A smaller change of score is within what another seed would do.
NOTICEABLE = 0.01


class Verdict(NamedTuple):
    tone: str  # good, bad or neutral
    headline: str
    notes: list[str]


def verdict(results: Mapping[str, Any]) -> Verdict:
    metric, protocol = results["metric"], results["protocol"]
    name = "mIoU" if metric == "miou" else metric.replace("_", " ")
    score, before = ((results[key] or {}).get(metric) for key in ("target", "unadapted"))
    tone, notes = "neutral", []
    if score is None:
        headline = f"The target has no labels, so its {name} is unknown."
        notes.append("Look through the images below, or label a few and give them as data.target_labels= for a score.")
    elif before is None or score == before:
        headline = f"The {name} on the target is {score:.1%}."
        if before is None and results["method"] != "source_only":
            notes.append("This run has no unadapted model. To see what it gained, compare with method=source_only.")
    elif abs(score - before) < NOTICEABLE:
        headline = f"The {name} on the target is {score:.1%}, about the same as before adaptation ({before:.1%})."
    else:
        tone, direction = ("good", "up") if score > before else ("bad", "down")
        headline = f"The {name} on the target is {score:.1%}, {direction} from {before:.1%} before adaptation."
    if results["selection"]["rule"] == "guarded" and results["selection"]["step"] != results["steps"]:
        tone, headline, notes = "neutral", "Adapting seemed to hurt, so the unadapted model is delivered.", [headline]
    if results["label_free"]["collapsed"]:
        tone, headline, notes = "bad", "The model has collapsed onto a few classes. Do not rely on it.", [headline]
    elif score is None:
        spread = results["label_free"]["effective_classes"]
        notes.append(f"No collapse was found: the labels spread over the equivalent of {spread:.1f} classes.")

    if score is not None:
        which = "of the images that the run adapted to" if protocol["scored_on_adaptation_images"] else "unseen images"
        notes.append(f"Scored on {protocol['images']['scored']:,} {which}.")
    if protocol["supervised"]:
        notes.append("This method trains on target labels, so the result is not unsupervised.")
    if protocol["oracle_selection"]:
        notes.append("The checkpoint was chosen with target labels, so the score is optimistic.")
    return Verdict(tone, headline, notes)
