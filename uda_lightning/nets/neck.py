"""The small trainable encoder on top of a frozen backbone's cached features."""

from torch import Tensor, nn
from torch.nn.functional import normalize

from uda_lightning.nets.backbone import Encoder

# The length of a feature vector. It sets how soon a linear head becomes confident.
RADIUS = 12.0


class Adapter(nn.Module):
    """A learned correction that starts at zero, so that training begins from the backbone's own geometry."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        last = nn.Linear(hidden, width, bias=False)
        nn.init.zeros_(last.weight)
        self.correction = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), last)
        self.lr_scale = 0.1

    def forward(self, features: Tensor) -> Tensor:
        features = RADIUS * normalize(features)
        return RADIUS * normalize(features + self.correction(features))


def neck(width: int, hidden: int) -> Encoder:
    """Under `method.batch_norm=separate`, its first layer centres and scales each domain by its own statistics."""
    return Encoder(nn.BatchNorm1d(width, affine=False), Adapter(width, hidden or 256), width=width)
