"""Networks that start from published weights: any timm model, and torchvision's AlexNet."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn

from uda_lightning.errors import InvalidCombination, UdaError, unknown
from uda_lightning.nets.backbone import Backbone, Encoder
from uda_lightning.nets.layers import dense
from uda_lightning.nets.neck import neck
from uda_lightning.nets.normalization import Network
from uda_lightning.nets.preprocess import Preprocess

# A fine-tuned network sees at most this share of the stored side, which leaves room for random crops.
TRAINING_CROP = 0.875
SMALLEST_SIDE = 16
# Multiples of the learning rate for pretrained layers. Transformers lose what they know at a convolutional net's rate.
LR_SCALE, TRANSFORMER_LR_SCALE = 0.1, 0.003


class InputFormat(NamedTuple):
    """How a model's publishers show it an image."""

    size: tuple[int, int]
    crop: float
    mean: Sequence[float]
    deviation: Sequence[float]


@dataclass(frozen=True, kw_only=True)
class Pretrained(Backbone):
    """Fine-tuned under a bottleneck; or, with `frozen`, an extractor whose cached features feed a small neck."""

    size: int | Sequence[int] | None = None  # type: ignore[assignment]
    crop: float | None = None  # share of the stored side that evaluation sees
    pretrained: bool = True
    weights: str | None = None  # a local file to use instead of the download
    fetch_weights: bool = True  # False builds the bare architecture, for loading a finished run into
    lr_scale: float | None = None
    bottleneck: int = 256  # 0 for none
    dropout: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weights and not self.pretrained:
            raise UdaError("backbone.weights names pretrained weights. Drop it, or set backbone.pretrained=true.")
        if self.frozen and self.norm != "batch":
            raise InvalidCombination(
                "backbone.norm=instance changes the network, which then needs backbone.frozen=false."
            )
        if self.size is not None and min(self.input_size) < SMALLEST_SIDE:
            raise UdaError(f"backbone.size must be at least {SMALLEST_SIDE} for a pretrained network; got {self.size}.")
        if self.crop is not None and not 0 < self.crop <= 1:
            raise UdaError(f"backbone.crop is a share of the image's side, above 0 and up to 1; got {self.crop}.")
        if self.weights and self.fetch_weights and not Path(self.weights).expanduser().is_file():
            raise UdaError(
                f"backbone.weights is {self.weights}, which is not a file. Give a .safetensors or .pth file."
            )

    @property
    @abstractmethod
    def title(self) -> str:
        """Names the architecture and its published weights."""

    @property
    @abstractmethod
    def input_format(self) -> InputFormat: ...

    @abstractmethod
    def network(self, load: bool) -> Encoder:
        """The published layers without their classifier."""

    @property
    def input_size(self) -> tuple[int, int]:
        return self.input_format.size if self.size is None else super().input_size

    @property
    def stored_size(self) -> tuple[int, int]:
        crop = self.crop or min(self.input_format.crop, 1 if self.frozen else TRAINING_CROP)
        height, width = self.input_size
        return round(height / crop), round(width / crop)

    def preprocess(self) -> Preprocess:
        return Preprocess(self.input_size, (self.input_format.mean, self.input_format.deviation))

    def build_encoder(self) -> Encoder:
        if self.frozen:
            return neck(self.feature_width, self.bottleneck)
        network = self.at_its_rate(self.network(self.pretrained and self.fetch_weights))
        if not self.bottleneck:
            return network
        return Encoder(network, dense(network.width, self.bottleneck), width=self.bottleneck)

    def at_its_rate(self, network: Network) -> Network:
        """Mark pretrained layers to learn more slowly than new ones."""
        if self.pretrained:
            usual = TRANSFORMER_LR_SCALE if _has_layer_norm(network) else LR_SCALE
            vars(network)["lr_scale"] = usual if self.lr_scale is None else self.lr_scale
        return network

    def head(self, width: int, outputs: int) -> nn.Module:
        linear = nn.Linear(width, outputs)
        if self.frozen:  # the source never corrects random weights along directions that only the target uses
            nn.init.normal_(linear.weight, std=0.005)
        return nn.Sequential(nn.Dropout(self.dropout), linear)

    @cached_property
    def feature_width(self) -> int:
        with torch.device("meta"):  # allocates nothing
            return self.network(load=False).width

    def extractor(self) -> nn.Sequential:
        """The frozen part: stored uint8 pixels (N, height, width, 3) to features."""
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)  # an untrained extractor must not differ from its cached features
            network = self.network(self.pretrained and self.fetch_weights)
        return nn.Sequential(self.preprocess(), network).eval().requires_grad_(False)

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Explain a failure to get the weights. Hubs, unpicklers and filters raise many types."""
        try:
            yield
        except Exception as error:
            reason = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
            if self.weights:
                raise UdaError(f"{self.weights} does not hold weights of {self.title} ({reason}).") from error
            raise UdaError(
                f"Cannot download the weights of {self.title} ({reason}). Check the network, or get the file "
                "elsewhere and give it as backbone.weights=FILE."
            ) from error


def _has_layer_norm(network: nn.Module) -> bool:
    return any(isinstance(layer, nn.LayerNorm | nn.RMSNorm) for layer in network.modules())


@dataclass(frozen=True, kw_only=True)
class Timm(Pretrained):
    model: str

    @cached_property
    def published(self) -> Any:
        """timm's record of the model's weights and preprocessing."""
        import timm

        if not self.model:
            raise UdaError("backbone=timm needs backbone.model=NAME, such as convnext_tiny.")
        architecture = str(self.model).partition(".")[0]
        if not timm.is_model(architecture):
            error = unknown("timm model", self.model, timm.list_models())
            if "Choose from" in str(error):
                error = UdaError(f"Unknown timm model '{self.model}'. timm.list_pretrained() lists the names.")
            raise error
        try:
            record = timm.models.get_pretrained_cfg(self.model) or timm.models.PretrainedCfg()
        except RuntimeError:
            raise unknown("timm model", self.model, timm.list_pretrained(f"{architecture}.*")) from None
        if self.pretrained and not (self.weights or record.has_weights):
            raise UdaError(f"timm has no weights for {self.model}. Give backbone.weights=FILE, or another model.")
        return record

    @property
    def title(self) -> str:
        return self.model if "." in self.model or not self.published.tag else f"{self.model}.{self.published.tag}"

    @property
    def input_format(self) -> InputFormat:
        record = self.published
        return InputFormat(tuple(record.input_size[1:]), record.crop_pct, record.mean, record.std)

    def network(self, load: bool) -> Encoder:
        model = self.create(load)
        return Encoder(model, width=getattr(model, "head_hidden_size", model.num_features))

    def create(self, load: bool, **settings: Any) -> Any:
        """The timm model with no classifier. `settings` go to `timm.create_model`."""
        import timm

        if self.published.fixed_input_size:
            settings.setdefault("img_size", self.input_size)
        if not load:
            return timm.create_model(self.model, num_classes=0, **settings)
        if self.weights:
            with torch.random.fork_rng([]):
                untrained = self.create(load=False, **settings)
        if file := self._local_file():
            settings["pretrained_cfg_overlay"] = {"file": file, "custom_load": file.endswith(".npz")}
        with self.loading():
            model = timm.create_model(self.model, pretrained=True, num_classes=0, **settings)
            if self.weights:
                _require_loaded(model, untrained)
        return model

    def _local_file(self) -> str | None:
        """The user's file, or an earlier download: timm itself would ask the hub for a newer one at every start."""
        from huggingface_hub import try_to_load_from_cache

        if self.weights:
            return str(Path(self.weights).expanduser())
        record = self.published
        names = (record.hf_hub_filename or "model.safetensors", "pytorch_model.bin") if record.hf_hub_id else ()
        found = (try_to_load_from_cache(record.hf_hub_id, name) for name in names)
        return next((file for file in found if isinstance(file, str)), None)


def _require_loaded(model: nn.Module, untrained: nn.Module) -> None:
    """timm says nothing about layers that a file lacks. They keep the random values that `untrained` also drew."""
    for (name, value), initial in zip(model.named_parameters(), untrained.parameters(), strict=True):
        if value.requires_grad and value.ndim > 1 and initial.std() > 0 and value.equal(initial):
            raise LookupError(f"it has no {name}")


@dataclass(frozen=True, kw_only=True)
class AlexNet(Pretrained):
    """torchvision's AlexNet, up to fc7."""

    @property
    def title(self) -> str:
        return "AlexNet"

    @property
    def input_format(self) -> InputFormat:
        return InputFormat((224, 224), 0.875, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))

    def network(self, load: bool) -> Encoder:
        from torchvision.models import AlexNet_Weights, alexnet

        model = alexnet()
        if load:
            from timm.models import load_state_dict

            with self.loading():
                if self.weights:
                    model.load_state_dict(load_state_dict(str(Path(self.weights).expanduser())))
                else:
                    model.load_state_dict(AlexNet_Weights.IMAGENET1K_V1.get_state_dict(check_hash=True))
        del model.classifier[-1]
        return Encoder(model, width=4096)
