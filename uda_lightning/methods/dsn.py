"""Domain separation networks (Bousmalis et al., 2016)."""

import torch
from torch import Tensor, nn

from uda_lightning.data.views import Batch
from uda_lightning.engine.distributed import gather
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.losses.adversarial import domain_loss, reverse_gradient
from uda_lightning.losses.separation import difference_loss, scale_invariant_error
from uda_lightning.nets.pretrained import Pretrained
from uda_lightning.nets.separation import feature_coder, image_decoder, image_encoder, thumbnails


class DSN(Method):
    """DANN on a shared code, beside a private code for each domain that holds what else reconstruction needs."""

    def __init__(
        self,
        setup: Setup,
        weight: float,
        reconstruction_weight: float,
        difference_weight: float,
        hidden: int,
        source_share: float,
    ) -> None:
        super().__init__(setup)
        self.weights = {"domain": weight, "reconstruction": reconstruction_weight, "difference": difference_weight}
        self.source_share = source_share
        backbone, width = setup.backbone, self.encoder.width
        if isinstance(backbone, Pretrained) and backbone.frozen:
            inputs, encoder, decoder = backbone.feature_width, feature_coder, feature_coder
        else:
            inputs, encoder, decoder = backbone.channels, image_encoder, image_decoder
        self.private = nn.ModuleList([encoder(inputs, width), encoder(inputs, width)])
        self.decoder = decoder(width, inputs)
        self.discriminator = self.task.discriminator(width, hidden)

    def stages(self) -> list[Stage]:
        return [self.source_stage(self.source_share), Stage("separate", self.adapt, 1 - self.source_share)]

    def adapt(self, batch: Batch) -> Losses:
        source, target = self.passes(batch)
        task = self.task.loss(source.logits, batch.labels)
        shared, originals = (source.features, target.features), (thumbnails(batch.source), thumbnails(batch.target))
        private = [encoder(images) for encoder, images in zip(self.private, originals, strict=True)]
        reconstructions = self.decoder(torch.cat(shared) + torch.cat(private)).chunk(2)
        losses = {
            "domain": domain_loss(*self.discriminator(reverse_gradient(torch.cat(shared))).chunk(2)),
            "reconstruction": torch.add(*map(scale_invariant_error, reconstructions, originals)),
            "difference": torch.add(*map(difference_loss, map(gather, private), map(gather, shared))),
        }
        total = task + sum(self.weights[name] * loss for name, loss in losses.items())
        self.update(total, "encoder", "head", "private", "decoder", "discriminator")
        return {"task": task, **losses}

    def pictures(self, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        if target.dim() == 2:
            return {}
        original = thumbnails(target)
        shared, private = self.encoder(target), self.private[1](original)
        codes = {"reconstruction": shared + private, "shared": shared, "private": private}
        return {"target": original} | {name: self.decoder(code) for name, code in codes.items()}
