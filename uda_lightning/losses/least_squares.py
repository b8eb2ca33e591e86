"""The least-squares GAN losses that CycleGAN uses, on a discriminator's raw scores."""

from torch import Tensor


def as_real(scores: Tensor) -> Tensor:
    return (scores.float() - 1).square().mean()


def real_or_fake(real_scores: Tensor, fake_scores: Tensor) -> Tensor:
    """A discriminator's loss: 1 for real images and 0 for made ones."""
    return (as_real(real_scores) + fake_scores.float().square().mean()) / 2
