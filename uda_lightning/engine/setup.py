"""Everything that a method is built from, apart from its own settings."""

from dataclasses import dataclass, field

from uda_lightning.data.splits import MaskStyle
from uda_lightning.data.views import Views
from uda_lightning.engine.optimizers import OptimizerSettings
from uda_lightning.errors import unknown
from uda_lightning.nets.backbone import Backbone
from uda_lightning.tasks.classification import Classification

BATCH_NORM_POLICIES = ("joint", "separate", "mixed")


@dataclass(frozen=True, kw_only=True)
class Facts:
    """What a method may know about the data before it trains. It holds no target label."""

    classes: list[str]
    source_counts: list[int]  # images of each class
    target_size: int
    source_domains: int = 1
    open_set: bool = False
    mask_style: MaskStyle | None = None


@dataclass(frozen=True, kw_only=True)
class Setup:
    """`batch_norm` says how the two domains pass through BatchNorm:

    - `joint`: in one batch, with common statistics;
    - `separate`: each with its own statistics, in training and in evaluation;
    - `mixed`: each with its own in training, and one running average of both in evaluation.
    """

    backbone: Backbone
    task: Classification
    views: Views
    facts: Facts
    steps: int
    optimizer: OptimizerSettings = field(default_factory=OptimizerSettings)
    batch_norm: str = "separate"
    seed: int = 0
    capture: bool = True
    compile: bool | str = "auto"

    def __post_init__(self) -> None:
        if self.batch_norm not in BATCH_NORM_POLICIES:
            raise unknown("method.batch_norm", self.batch_norm, BATCH_NORM_POLICIES)
