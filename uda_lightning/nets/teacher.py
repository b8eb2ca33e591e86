"""A teacher whose weights trail a student's."""

from copy import deepcopy

import torch
from torch import Tensor, nn


class Teacher(nn.Module):
    """A copy of an encoder and a head that no optimizer touches.

    In train mode it keeps BatchNorm statistics of its own, from the target batches that it is shown.
    """

    def __init__(self, encoder: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = deepcopy(encoder), deepcopy(head)
        self.requires_grad_(False)

    @torch.no_grad()
    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.encoder(images))

    def copy(self, encoder: nn.Module, head: nn.Module) -> None:
        self.encoder.load_state_dict(encoder.state_dict())
        self.head.load_state_dict(head.state_dict())

    @torch.no_grad()
    def follow(self, encoder: nn.Module, head: nn.Module, decay: float, statistics: bool = False) -> None:
        """teacher = decay * teacher + (1 - decay) * student, for the weights that the student trains.

        A teacher in eval mode must follow the student's BatchNorm `statistics` too.
        """
        student = nn.ModuleList([encoder, head])
        pairs = zip(self.parameters(), student.parameters(), strict=True)
        weights: list[tuple[Tensor, Tensor]] = [(own, new) for own, new in pairs if new.requires_grad]
        buffers = zip(self.named_buffers(), student.buffers(), strict=True)
        if statistics:
            weights += [(own, new) for (_, own), new in buffers if own.is_floating_point()]
        else:  # it sees no source image, so it borrows the student's statistics for being scored on the source
            for (name, own), new in buffers:
                if name.rpartition(".")[2].startswith("source_"):
                    own.copy_(new)
        torch._foreach_lerp_([own for own, _ in weights], [new for _, new in weights], 1 - decay)
