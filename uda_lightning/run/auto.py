"""`backbone=auto` and `method=auto`: choices made from what the images are like, and from the hardware."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uda_lightning.run.config import Config, compose, regime
from uda_lightning.run.overrides import key_of
from uda_lightning.run.traits import Traits, measure

# With fewer images than this, a short run on the compact network sees each often enough.
FEW_IMAGES = 5000
# So many characters differ in details that 32 pixels cannot hold.
MANY_CLASSES = 100


@dataclass
class Plan:
    """Overrides, and for the user a line on each choice."""

    overrides: list[str] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)

    def pick(self, subject: str, reason: str, *overrides: str) -> None:
        self.overrides += overrides
        self.reasons[subject] = reason

    def under(self, given: Sequence[str]) -> list[str]:
        """The user's overrides stand."""
        keys = set(map(key_of, given))
        return [*(one for one in self.overrides if key_of(one) not in keys), *given]


def compose_with_choices(overrides: Sequence[str], config_dirs: Sequence[Path], datasets: Mapping[str, Any]) -> Config:
    """The configuration, with each `auto` replaced by what it picks."""

    def draft(candidates: Sequence[str], *undecided: str) -> Config:
        # A key may belong to a backbone or a method that is yet to be picked.
        settled = [one for one in candidates if not key_of(one).startswith(undecided)]
        return compose(settled, config_dirs, complete=False)

    config = draft(overrides, "backbone.", "method.", "augment.")
    auto_backbone, auto_method = (config[group]["name"] == "auto" for group in ("backbone", "method"))
    if not (auto_backbone or auto_method) or "method.start" in map(key_of, overrides):
        return compose(overrides, config_dirs)

    given = [override for override in overrides if override not in ("backbone=auto", "method=auto")]
    plan, traits = Plan(), measure(config, datasets)
    if auto_backbone:
        _pick_input(plan, traits, config)
    if auto_method:
        _pick_method(plan, traits, regime(draft(plan.under(given), "method.", "augment.")))
    config = compose(plan.under(given), config_dirs)
    if auto_method:
        config["method"]["name"] = "auto"
    if replaced := [override for override in plan.overrides if override not in plan.under(given)]:
        plan.reasons["set by you instead"] = ", ".join(map(key_of, replaced))
    return config | {"auto": plan.reasons}


def _pick_input(plan: Plan, traits: Traits, config: Config) -> None:
    """Depends on no method, so that every method gets the same network and input on the same data."""
    if config["data"]["task"] == "segmentation":
        plan.pick("backbone", "a light decoder on frozen DINOv2, for labelling pixels", "backbone=fpn_dinov2_small")
    elif traits.photos:
        name = "dinov2_base" if traits.on_gpu else "dinov2_small"
        reason = f"frozen {name}, since these are photos or drawings and there is {'a' if traits.on_gpu else 'no'} GPU"
        plan.pick("backbone", reason, f"backbone={name}", "backbone.frozen=true", "augment=photos")
    else:
        _pick_small_input(plan, traits)
        if config["data"]["balance"] == "none":
            plan.pick("sampling", "each source class equally often", "data.balance=classes")


def _pick_small_input(plan: Plan, traits: Traits) -> None:
    name = "medium" if traits.on_gpu and traits.target_images >= FEW_IMAGES else "compact"
    if traits.source_colour and traits.target_colour:
        kind, size, channels, augment = "small images in colour", 40, 3, "signs"
    elif traits.target_colour:
        # In grey, a mark may vanish into a ground of another colour.
        kind, size, channels, augment = (
            "small and grey, with a target in colour",
            32,
            3,
            "tinted_glyphs",
        )
        plan.overrides.append("backbone.normalize=per_channel")
    else:
        kind, size, channels, augment = "characters or small grey images", 32, 1, "varied_glyphs"
    size = 48 if traits.classes > MANY_CLASSES else size
    plan.pick("backbone", f"{name}, from scratch, since these are {kind}", f"backbone={name}")
    shape = (f"data.size={size}", f"data.channels={channels}", f"augment={augment}")
    plan.pick("input", f"{size} px, {'colour' if channels == 3 else 'grey'}, augment={augment}", *shape)


def _pick_method(plan: Plan, traits: Traits, kind: str) -> None:
    if kind == "segmentation":
        # On strong frozen features, a longer or less cautious run drifts below the unadapted model.
        cautious = ("method.threshold=0.968", "method.match_colours=false", "method.source_share=0.5", "steps=600")
        plan.pick("method", "a short run of dacs, which pastes source objects into targets", "method=dacs", *cautious)
    elif kind == "frozen":
        plan.pick("method", "neighbours, self-training on the frozen features", "method=neighbours")
    else:
        plan.pick("method", "self-training, with the target's class shares estimated")
    if kind == "scratch":
        # Self-training keeps a weak start's mistakes, so the source gets as many steps as under source_only.
        # A few clean characters are learned far sooner, and further steps only make the mistakes confident.
        quickly_learned = traits.glyphs and traits.source_images < FEW_IMAGES
        source = min(2000, max(300, 30 * traits.classes)) if quickly_learned else 2000
        adapting = 1200 if traits.target_images < FEW_IMAGES else 5000 if traits.on_gpu else 8000
        reason = f"{source:,} steps on the source, then {adapting:,} for {traits.target_images:,} target images"
        plan.pick("length", reason, f"steps={source + adapting}", f"method.source_share={source / (source + adapting)}")
    plan.overrides.append("select=guarded")
