"""Segmentation networks on timm trunks. The encoder ends in one feature map, and the head is the decoder."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from uda_lightning.errors import UdaError, unknown
from uda_lightning.nets.backbone import Encoder
from uda_lightning.nets.layers import conv
from uda_lightning.nets.preprocess import Preprocess
from uda_lightning.nets.pretrained import Timm

# Frames pass through the network whole, and are stored uncompressed.
LARGEST_FRAME = 4096 * 4096


class FramePreprocess(Preprocess):
    """Also holds the size of the window that training cuts from each frame."""

    def __init__(self, size: tuple[int, int], normalize: Any, window: tuple[int, int]) -> None:
        super().__init__(size, normalize)
        self.window = window


class Trunk(nn.Module):
    """A timm feature network: the maps of its stages, finest first, with channels on dimension 1."""

    def __init__(self, model: Any, patch: int) -> None:
        super().__init__()
        self.model, self.patch = model, patch
        self.widths: list[int] = model.feature_info.channels()
        self.channels_last = getattr(model, "output_fmt", None) == "NHWC"

    def forward(self, images: Tensor) -> list[Tensor]:
        if (size := whole_patches(images.shape[2:], self.patch)) != images.shape[2:]:
            images = interpolate(images, size, mode="bilinear")
        return [maps.permute(0, 3, 1, 2) if self.channels_last else maps for maps in self.model(images)]


def whole_patches(size: Sequence[int], patch: int) -> tuple[int, ...]:
    return tuple(max(1, round(side / patch)) * patch for side in size)


class Pyramid(nn.Module):
    """Brings every stage of a trunk to one width, and adds them up from the coarsest to the finest."""

    def __init__(self, trunk: Trunk, width: int, stride: int) -> None:
        super().__init__()
        self.trunk, self.stride = trunk, stride
        self.laterals = nn.ModuleList(conv(inputs, width, 1) for inputs in trunk.widths)

    def forward(self, images: Tensor) -> Tensor:
        *finer, total = (lateral(maps) for lateral, maps in zip(self.laterals, self.trunk(images), strict=True))
        for maps in reversed(finer):
            total = maps + _resized(total, maps.shape[2:])
        return _resized(total, [-(-side // self.stride) for side in images.shape[2:]])


def _resized(maps: Tensor, size: Sequence[int]) -> Tensor:
    if maps.shape[2:] == tuple(size):
        return maps
    # CUDA's autocast would widen the result, and all that is added to it, to fp32.
    with torch.autocast(maps.device.type, enabled=False):
        return interpolate(maps, tuple(size), mode="bilinear")


class LastStage(nn.Module):
    def forward(self, stages: list[Tensor]) -> Tensor:
        return stages[-1]


class AtrousSum(nn.ModuleList):
    """DeepLabv2's classifier: the sum of 3x3 convolutions with several dilations."""

    def __init__(self, width: int, outputs: int, rates: Sequence[int]) -> None:
        super().__init__(nn.Conv2d(width, outputs, 3, padding=rate, dilation=rate) for rate in rates)

    def forward(self, features: Tensor) -> Tensor:
        first, *others = (branch(features) for branch in self)
        return sum(others, first)


@dataclass(frozen=True, kw_only=True)
class Segmenter(Timm):
    """`size` is the frame that every image is resized to. `frozen` fixes the trunk, BatchNorm statistics included."""

    tasks = ("segmentation",)

    window: int | Sequence[int] | None = None  # train on crops of this size instead of whole frames
    stride: int = 4  # of the features and logits

    def __post_init__(self) -> None:
        super().__post_init__()
        for key, size in (("data.size", self.size), ("backbone.window", self.window or self.size)):
            sides = size if isinstance(size, Sequence) else [size, size]
            if len(sides) != 2 or any(type(side) is not int or side < 16 for side in sides):
                raise UdaError(f"{key} is a side or [height,width], of at least 16 pixels each; got {size}.")
        if math.prod(self.input_size) > LARGEST_FRAME:
            raise UdaError(f"data.size={self.size} is over the limit of 4096 x 4096 pixels. Cut the images into tiles.")
        if any(part > whole for part, whole in zip(self.window_size, self.input_size, strict=True)):
            raise UdaError(f"backbone.window={self.window} does not fit in the frame, data.size={self.size}.")

    @property
    def stored_size(self) -> tuple[int, int]:
        return self.input_size

    @property
    def window_size(self) -> tuple[int, int]:
        window = self.window or self.input_size
        return (window, window) if isinstance(window, int) else (window[0], window[1])

    def preprocess(self) -> Preprocess:
        return FramePreprocess(self.input_size, (self.input_format.mean, self.input_format.deviation), self.window_size)

    def outline(self, **settings: Any) -> Any:
        """The feature network without weights, to see what the model offers."""
        try:
            with torch.device("meta"):
                return self.create(False, features_only=True, **settings)
        except (RuntimeError, TypeError, AssertionError) as error:
            raise UdaError(
                f"timm cannot make {self.model} into this backbone's trunk ({error}). "
                "backbone=deeplab_resnet50 takes ResNets, and backbone=fpn_resnet18 any model with feature maps."
            ) from error

    def trunk(self, patch: int = 1, **settings: Any) -> Trunk:
        model = self.create(self.pretrained and self.fetch_weights, features_only=True, **settings)
        if self.frozen:
            from timm.layers import freeze_batch_norm_2d

            model = freeze_batch_norm_2d(model).requires_grad_(False)
        return self.at_its_rate(Trunk(model, patch))


@dataclass(frozen=True, kw_only=True)
class Fpn(Segmenter):
    """A light decoder on any timm model that has feature maps."""

    width: int = 64

    def build_encoder(self) -> Encoder:
        stages = self.outline().feature_info
        strides = stages.reduction()
        if len(set(strides)) > 1:
            kept = [index for index, own in zip(stages.out_indices, strides, strict=True) if own >= self.stride]
            trunk = self.trunk(out_indices=kept or stages.out_indices[-1:])
        else:  # a plain transformer: four of its blocks, evenly spaced
            blocks = sorted({len(stages) * quarter // 4 - 1 for quarter in (1, 2, 3, 4)} - {-1})
            sizes = {"img_size": whole_patches(self.input_size, strides[0])} if self.published.fixed_input_size else {}
            windows = {"dynamic_img_size": True} if sizes and self.window else {}
            trunk = self.trunk(strides[0], out_indices=blocks, **sizes, **windows)
        return Encoder(Pyramid(trunk, self.width, self.stride), width=self.width)

    def head(self, width: int, outputs: int) -> nn.Module:
        return nn.Sequential(conv(width, width), nn.Dropout2d(self.dropout), nn.Conv2d(width, outputs, 1))


@dataclass(frozen=True, kw_only=True)
class DeepLab(Segmenter):
    """A dilated ResNet under the head of DeepLabv2, as most papers on adaptation use, or of torchvision's DeepLabv3."""

    stride: int = 8
    version: str = "v2"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.version not in ("v2", "v3"):
            raise unknown("backbone.version", self.version, ("v2", "v3"))
        if self.stride not in (8, 16, 32):
            raise UdaError(f"A dilated ResNet has a backbone.stride of 8, 16 or 32, not {self.stride}.")

    def build_encoder(self) -> Encoder:
        last = self.outline(output_stride=self.stride).feature_info.out_indices[-1:]
        trunk = self.trunk(output_stride=self.stride, out_indices=last)
        if self.frozen:  # adaptation needs something to train below the head
            return Encoder(trunk, LastStage(), conv(trunk.widths[-1], 256, 1), width=256)
        return Encoder(trunk, LastStage(), width=trunk.widths[-1])

    def head(self, width: int, outputs: int) -> nn.Module:
        if self.version == "v2":
            return AtrousSum(width, outputs, [rate * 8 // self.stride for rate in (6, 12, 18, 24)])
        from torchvision.models.segmentation.deeplabv3 import DeepLabHead

        return DeepLabHead(width, outputs, [rate * 8 // self.stride for rate in (12, 24, 36)])
