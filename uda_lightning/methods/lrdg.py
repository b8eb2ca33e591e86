"""Learning and removing domain-specific features, for domain generalization (Ding et al., 2022)."""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from uda_lightning.data.views import Batch
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.errors import InvalidCombination
from uda_lightning.losses.entropy import entropy
from uda_lightning.nets.unet import UNet


def mean_where(mask: Tensor, values: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp_min(1)


class LRDG(Method):
    """Each specialist learns what works in one source only. A U-Net removes that, and a classifier learns the rest."""

    needs_images = True

    def __init__(
        self,
        setup: Setup,
        weight: float,
        specialist_weight: float,
        reconstruction_weight: float,
        specialist_share: float,
        unet_width: int,
        unet_depth: int,
        unet_rate: float,
        residual: bool,
    ) -> None:
        if setup.facts.source_domains < 2:
            raise InvalidCombination(
                "method=lrdg compares source domains, and this run has only one. Give several, as in "
                "data.source=[first,second], or use data=pacs, vlcs or office_home with data.target alone."
            )
        super().__init__(setup)
        self.weight, self.specialist_weight = weight, specialist_weight
        self.reconstruction_weight, self.specialist_share = reconstruction_weight, specialist_share
        self.unet_rate = unet_rate
        self.specialists = nn.ModuleList(
            nn.Sequential(deepcopy(self.encoder), self.new_head()) for _ in range(setup.facts.source_domains)
        )
        self.unet = UNet(setup.backbone.channels, unet_width, unet_depth, residual)

    def stages(self) -> list[Stage]:
        # Pretrained specialists keep their BatchNorm statistics, as in the authors' code. New ones have none to keep.
        fixed = ("specialists",) if self.given.backbone.pretrained else ()
        share, rates = self.specialist_share, {"unet": self.unet_rate}
        return [
            Stage("specialists", self.specialise, share, frozen=fixed, optimizer={"clip": 1.0}),
            Stage("invariant", self.generalise, 1 - share, frozen=("specialists",), rates=rates),
        ]

    def specialise(self, batch: Batch) -> Losses:
        """Be right on the own domain, and uncertain on the others."""
        tasks, doubts = [], []
        for domain, specialist in enumerate(self.specialists):
            logits, own = specialist(batch.source).float(), batch.source_domain == domain
            tasks.append(mean_where(own, cross_entropy(logits, batch.labels, reduction="none")))
            doubts.append(mean_where(~own, entropy(logits)))
        task, doubt = torch.stack(tasks), torch.stack(doubts)
        self.update((task - self.specialist_weight * doubt).sum(), "specialists")
        return {"specialist_task": task.mean(), "specialist_entropy": doubt.mean()}

    def generalise(self, batch: Batch) -> Losses:
        """Change the images little, but so that the specialists are lost and the classifier is not."""
        cleaned = self.unet(batch.source)
        task = self.task.loss(self.head(self.encoder(cleaned)), batch.labels)
        reconstruction = mse_loss(cleaned.float(), batch.source)
        doubts = []
        for domain, specialist in enumerate(self.specialists):
            # The domain's share of a balanced batch: a fixed shape, and no work on the other domains' images.
            own, rows = (batch.source_domain == domain).float().topk(-(-len(cleaned) // len(self.specialists)))
            doubts.append(mean_where(own, entropy(specialist(cleaned[rows]))))
        doubt = torch.stack(doubts).mean()
        self.update(task - self.weight * doubt + self.reconstruction_weight * reconstruction, "unet", "encoder", "head")
        return {"task": task, "entropy": doubt, "reconstruction": reconstruction}

    def embed(self, images: Tensor) -> Tensor:
        return self.encoder(self.unet(images))

    def pictures(self, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        return {"unet_input": source, "unet_output": self.unet(source)}
