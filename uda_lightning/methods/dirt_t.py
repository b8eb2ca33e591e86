"""VADA, refined by DIRT-T (Shu et al., 2018)."""

from torch import Tensor

from uda_lightning.data.views import Batch
from uda_lightning.engine.inference import evaluating
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.losses.adversarial import domain_loss
from uda_lightning.losses.consistency import cosine_ramp, divergence, virtual_adversarial
from uda_lightning.losses.entropy import entropy
from uda_lightning.nets.batch_statistics import untracked
from uda_lightning.nets.teacher import Teacher


class DirtT(Method):
    """Keep the decision boundary away from the data: first in both domains, then in small moves on the target alone."""

    def __init__(
        self,
        setup: Setup,
        weight: float,
        warmup: float,
        source_weight: float,
        domain_weight: float,
        radius: float,
        hidden: int,
        vada_share: float,
        teacher_weight: float,
        teachers: int,
        refine_rate: float,
    ) -> None:
        super().__init__(setup)
        self.weight, self.warmup, self.source_weight, self.domain_weight = weight, warmup, source_weight, domain_weight
        self.radius, self.vada_share = radius, vada_share
        self.teacher_weight, self.teachers, self.refine_rate = teacher_weight, teachers, refine_rate
        self.discriminator = self.task.discriminator(self.encoder.width, hidden)
        self.teacher = Teacher(self.encoder, self.head)

    def stages(self) -> list[Stage]:
        rates = dict.fromkeys(("encoder", "head"), self.refine_rate)
        return [
            Stage("vada", self.vada, self.vada_share),
            Stage("dirt_t", self.refine, 1 - self.vada_share, rates=rates, refresh=self.teach, refreshes=self.teachers),
        ]

    def vat(self, images: Tensor, logits: Tensor) -> Tensor:
        with untracked(self):
            return virtual_adversarial(self, images, logits, self.radius)

    def cluster_loss(self, images: Tensor, logits: Tensor) -> Tensor:
        return entropy(logits).mean() + self.vat(images, logits)

    def vada(self, batch: Batch) -> Losses:
        source, target = self.passes(batch)
        task = self.task.loss(source.logits, batch.labels)
        smoothness, cluster = self.vat(batch.source, source.logits), self.cluster_loss(batch.target, target.logits)
        confusion = domain_loss(self.discriminator(target.features), self.discriminator(source.features))
        loss = task + self.source_weight * smoothness + self.domain_weight * confusion
        self.update(loss + self.weight * cosine_ramp(self.progress, self.warmup) * cluster, "encoder", "head")

        domain = domain_loss(self.discriminator(source.features.detach()), self.discriminator(target.features.detach()))
        self.update(domain, "discriminator")
        return {"task": task, "source_vat": smoothness, "cluster": cluster, "domain": domain}

    def teach(self) -> None:
        self.teacher.copy(self.encoder, self.head)

    def refine(self, batch: Batch) -> Losses:
        with evaluating(self.teacher):
            taught = self.teacher(batch.target)
        logits = self(batch.target)
        cluster, drift = self.cluster_loss(batch.target, logits), divergence(taught, logits).mean()
        self.update(self.weight * (cluster + self.teacher_weight * drift), "encoder", "head")
        return {"cluster": cluster, "drift": drift}
