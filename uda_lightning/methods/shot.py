"""Source hypothesis transfer (Liang et al., 2020)."""

from pathlib import Path
from pydoc import locate

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot

from uda_lightning.data.views import Batch
from uda_lightning.engine import checkpoints
from uda_lightning.engine.distributed import gather
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.errors import UdaError
from uda_lightning.losses.entropy import diversity, entropy

LABEL_SMOOTHING = 0.1


def centroid_labels(features: Tensor, logits: Tensor) -> Tensor:
    """The cosine-nearest class centroid: first of centroids weighted by probability, then of those labels' own."""
    features = normalize(features)

    def nearest(membership: Tensor) -> Tensor:
        similarity = features @ normalize(membership.T @ features).T
        return similarity.masked_fill(membership.sum(0) == 0, -torch.inf).argmax(1)

    return nearest(one_hot(nearest(logits.softmax(1)), logits.shape[1]).float())


class SHOT(Method):
    """Freeze the source's head, and train the encoder on the target alone for confident and varied predictions."""

    pseudo_labels: Tensor

    def __init__(
        self,
        setup: Setup,
        weight: float,
        label_weight: float,
        relabellings: int,
        encoder_rate: float,
        source_share: float,
        start: str | None,
    ) -> None:
        super().__init__(setup)
        self.weight, self.label_weight, self.relabellings = weight, label_weight, relabellings
        self.encoder_rate, self.source_share, self.start = encoder_rate, source_share, start
        self.register_buffer("pseudo_labels", torch.zeros(setup.facts.target_size, dtype=torch.long))

    def stages(self) -> list[Stage]:
        transfer = Stage(
            "transfer",
            self.adapt,
            1.0 if self.start else 1 - self.source_share,
            frozen=("head",),
            rates={"encoder": self.encoder_rate},
            refresh=self.relabel,
            refreshes=self.relabellings,
        )
        return [transfer] if self.start else [self.source_stage(self.source_share), transfer]

    def fit_source(self, batch: Batch) -> Losses:
        task = cross_entropy(self(batch.source).float(), batch.labels, label_smoothing=LABEL_SMOOTHING)
        self.update(task, "encoder", "head")
        return {"task": task}

    def relabel(self) -> None:
        self.pseudo_labels.copy_(centroid_labels(*self.survey_target()))

    def adapt(self, batch: Batch) -> Losses:
        logits = self(batch.target).float()
        information = diversity(gather(logits)) - entropy(logits).mean()
        labelling = self.task.loss(logits, self.pseudo_labels[batch.target_index])
        self.update(self.label_weight * labelling - self.weight * information, "encoder")
        return {"information": information, "pseudo_label": labelling}

    def on_fit_start(self) -> None:
        # Not in `__init__`: prediction rebuilds the method, and must work after that run's folder is gone.
        if self.start and not self.steps_done:
            self.load_start()

    def load_start(self) -> None:
        """Take the encoder and the head of the finished run `start`."""
        saved = checkpoints.load(Path(str(self.start), "model.pt"), "Give method.start a finished run.")
        networks = nn.ModuleDict({"encoder": self.encoder, "head": self.head})
        weights = {name: value for name, value in saved["state_dict"].items() if name.partition(".")[0] in networks}
        method = saved["config"]["method"]
        # The run may be someone else's, so import nothing but our own methods on its word.
        kind = locate(method["_target_"]) if method["_target_"].startswith("uda_lightning.methods.") else None
        plain = all(getattr(kind, name, None) is getattr(Method, name) for name in ("embed", "classify"))
        shapes = [{name: value.shape for name, value in state.items()} for state in (weights, networks.state_dict())]
        if not plain or shapes[0] != shapes[1]:
            raise UdaError(
                f"SHOT cannot start from {self.start}: the model of that {method['name']} run is not one encoder and "
                "one head of this backbone. Start from a run of source_only, dann or another such built-in method."
            )
        networks.load_state_dict(weights)
