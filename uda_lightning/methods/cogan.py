"""Coupled generative adversarial networks (Liu and Tuzel, 2016)."""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.func import functional_call

from uda_lightning.data.views import Batch
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses
from uda_lightning.errors import InvalidCombination
from uda_lightning.losses.adversarial import as_source as as_real
from uda_lightning.losses.adversarial import domain_loss as real_or_fake
from uda_lightning.nets.generators import CoupledGenerators


class CoGAN(Method):
    """One GAN for each domain. The discriminators share all but their first convolution, and so share a classifier.

    `encoder` is the target's discriminator up to its features; the source's swaps in `source_stem`.
    """

    needs_images = True
    shown_noise: Tensor

    def __init__(self, setup: Setup, weight: float, task_weight: float, width: int) -> None:
        super().__init__(setup)
        if setup.batch_norm == "joint":
            raise InvalidCombination("CoGAN's domains take different paths. Use method.batch_norm=separate or mixed.")
        self.weight, self.task_weight = weight, task_weight
        self.stem_name, stem = next(pair for pair in self.encoder.named_modules() if isinstance(pair[1], nn.Conv2d))
        self.source_stem = deepcopy(stem)
        self.critic = nn.Linear(self.encoder.width, 1)
        self.generators = CoupledGenerators(setup.backbone.channels, setup.backbone.input_size, width)
        self.register_buffer("shown_noise", torch.randn(16, CoupledGenerators.NOISE))

    def features(self, batch: Batch, generated: list[Tensor]) -> tuple[tuple[Tensor, ...], ...]:
        """Of the real pair of batches, and of the generated pair.

        Real and generated images share a pass: normalised apart, even noise has the average features of real images.
        """
        stem = dict(self.source_stem.named_parameters(self.stem_name))
        with self.on_source(self.encoder):
            source = functional_call(self.encoder, stem, torch.cat([batch.source, generated[0]]))
        target = self.encoder(torch.cat([batch.target, generated[1]]))
        return tuple(zip(source.chunk(2), target.chunk(2), strict=True))

    def generate(self, noise: Tensor) -> list[Tensor]:
        return [self.views.preprocess.normalize(images) for images in self.generators(noise)]

    def adapt(self, batch: Batch) -> Losses:
        noise = torch.randn(2, len(batch.source), CoupledGenerators.NOISE, device=self.device)
        with torch.no_grad():
            images = self.generate(noise[0])
        real, fake = self.features(batch, images)
        critic = torch.stack([real_or_fake(self.critic(real[side]), self.critic(fake[side])) for side in (0, 1)]).sum()
        task = self.task.loss(self.both(self.head, *real)[0], batch.labels)
        pairing = (fake[0].float() - fake[1].float()).square().sum(1).mean()
        loss = critic + self.task_weight * task + self.weight * pairing
        self.update(loss, "encoder", "source_stem", "critic", "head")

        _, fake = self.features(batch, self.generate(noise[1]))
        generator = as_real(self.critic(fake[0])) + as_real(self.critic(fake[1]))
        self.update(generator, "generators")
        return {"task": task, "critic": critic, "pairing": pairing, "generator": generator}

    def pictures(self, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        return {"generated_pairs": torch.cat(self.generate(self.shown_noise))}
