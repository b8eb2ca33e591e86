"""Domain adaptation by cross-domain mixed sampling (Tranheden et al., 2021)."""

import torch
from torch import Tensor

from uda_lightning.data.pixel_views import PixelViews
from uda_lightning.data.views import Batch
from uda_lightning.engine.method import Method
from uda_lightning.engine.setup import Setup
from uda_lightning.engine.stages import Losses, Stage
from uda_lightning.nets.teacher import Teacher
from uda_lightning.tasks.segmentation import Segmentation, upsample


def half_of_the_classes(labels: Tensor, classes: int) -> Tensor:
    """ClassMix: in each image, the pixels of a random half (rounded up) of the classes that it holds."""
    slots = (labels + 1).flatten(1)  # slot 0 is for ignored pixels
    present = torch.zeros(len(labels), classes + 1, dtype=torch.bool, device=labels.device).scatter_(1, slots, True)
    present[:, 0].fill_(False)
    places = (torch.rand(present.shape, device=labels.device) - 2 * present).argsort(1).argsort(1)
    return (2 * places < present.sum(1, keepdim=True)).gather(1, slots).view_as(labels)


def in_colours_of(images: Tensor, others: Tensor) -> Tensor:
    """Give each image the mean and deviation of another's channels (Reinhard et al., 2001)."""
    (deviation, mean), (new_deviation, new_mean) = (torch.std_mean(x, (2, 3), keepdim=True) for x in (images, others))
    # The floor keeps a flat channel from being stretched into noise.
    return (images - mean) * (new_deviation / deviation.clamp_min(0.05)) + new_mean


class DACS(Method):
    """Paste source objects onto target images, and learn the rest of each from a teacher's pseudo-labels."""

    tasks = ("segmentation",)
    task: Segmentation
    views: PixelViews

    def __init__(
        self, setup: Setup, weight: float, threshold: float, decay: float, source_share: float, match_colours: bool
    ) -> None:
        super().__init__(setup)
        self.weight, self.threshold, self.decay, self.source_share = weight, threshold, decay, source_share
        self.match_colours = match_colours
        self.teacher = Teacher(self.encoder, self.head)

    def stages(self) -> list[Stage]:
        mixing = Stage("mix", self.adapt, 1 - self.source_share, begin=self.copy_student, end=self.adopt_teacher)
        return [self.source_stage(self.source_share), mixing]

    def copy_student(self) -> None:
        self.teacher.copy(self.encoder, self.head)

    def adopt_teacher(self) -> None:
        """The teacher is the model to deliver: its BatchNorm statistics are the target's, not the mixed images'."""
        self.encoder.load_state_dict(self.teacher.encoder.state_dict())
        self.head.load_state_dict(self.teacher.head.state_dict())

    def adapt(self, batch: Batch) -> Losses:
        probabilities = self.teacher(batch.target).float().softmax(1)
        confidence, guesses = upsample(probabilities, batch.labels.shape[1:]).max(1)
        confident = (confidence > self.threshold).float().mean()

        originals = in_colours_of(batch.source, batch.target) if self.match_colours else batch.source
        pasted = half_of_the_classes(batch.labels, self.task.classes)
        images = self.views.recolour(torch.where(pasted[:, None], originals, batch.target), "strong")
        labels, trust = torch.where(pasted, batch.labels, guesses), torch.where(pasted, 1.0, confident)

        source, mixture = self.both(self.head, *self.both(self.encoder, originals, images))
        task, mixed = self.task.loss(source, batch.labels), self.task.loss(mixture, labels, trust)
        self.update(task + self.weight * mixed, "encoder", "head")
        self.teacher.follow(self.encoder, self.head, self.decay)
        return {"task": task, "mixed": mixed, "confident": confident}
