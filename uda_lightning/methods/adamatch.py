"""AdaMatch (Berthelot et al., 2022)."""

import torch
from torch import Tensor

from uda_lightning.data.views import Batch
from uda_lightning.engine.distributed import gather
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses
from uda_lightning.losses.consistency import cosine_ramp, masked_cross_entropy
from uda_lightning.nets.normalization import source_statistics


class AdaMatch(Method):
    """A weak view's pseudo-label trains a strong view, after the target's class shares are aligned to the source's."""

    shares: Tensor  # moving averages of the mean prediction on the source and on the target

    def __init__(self, setup: Setup, weight: float, warmup: float, threshold: float, decay: float) -> None:
        super().__init__(setup)
        self.weight, self.warmup, self.threshold, self.decay = weight, warmup, threshold, decay
        self.register_buffer("shares", torch.full((2, self.task.classes), 1 / self.task.classes))

    def adapt(self, batch: Batch) -> Losses:
        source_views = torch.cat([batch.source, batch.view_source("strong")[0]])
        source, target = self.both(self, source_views, torch.cat(batch.view_target("target", "strong")))
        # Random logit interpolation: the source must be classified with or without the target in its batch.
        with source_statistics(self):
            alone = self(source_views).float()
        source_weak, source_strong = alone.lerp(source.float(), torch.rand_like(alone)).chunk(2)
        target_weak, target_strong = target.chunk(2)

        task = self.task.loss(source_weak, batch.labels) + self.task.loss(source_strong, batch.labels)
        labels, confident = self.pseudo_label(source_weak, target_weak)
        consistency = masked_cross_entropy(target_strong, labels, confident)
        self.update(task + self.weight * cosine_ramp(self.progress, self.warmup) * consistency, "encoder", "head")
        return {"task": task, "consistency": consistency, "confident": confident.mean()}

    @torch.no_grad()
    def pseudo_label(self, source_logits: Tensor, target_logits: Tensor) -> tuple[Tensor, Tensor]:
        """Labels after distribution alignment, and which of them pass the threshold relative to the source."""
        source, target = gather(source_logits.float().softmax(1)), target_logits.float().softmax(1)
        self.shares.lerp_(torch.stack([source.mean(0), gather(target).mean(0)]), 1 - self.decay)
        aligned = target * (self.shares[0] + 1e-6) / (self.shares[1] + 1e-6)
        confidence, labels = (aligned / aligned.sum(1, keepdim=True)).max(1)
        return labels, (confidence >= self.threshold * source.amax(1).mean()).float()
