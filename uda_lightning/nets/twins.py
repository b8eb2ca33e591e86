"""A second stream through a network, with weights of its own in some layers."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.func import functional_call


class Twin(nn.Module):
    """Another set of weights for the layer at `path`, and the scale and shift that relate it to the layer's own."""

    def __init__(self, path: str, layer: nn.Module, lr_scale: float) -> None:
        super().__init__()
        self.path, self.lr_scale = path, lr_scale
        self.weights = nn.ParameterDict({name: value.detach().clone() for name, value in layer.named_parameters()})
        self.scale, self.shift = nn.Parameter(torch.ones(())), nn.Parameter(torch.zeros(()))

    def pairs(self, network: nn.Module) -> list[tuple[Tensor, Tensor]]:
        return [(own, network.get_parameter(f"{self.path}.{name}")) for name, own in self.weights.items()]

    def distance(self, network: nn.Module) -> Tensor:
        """|scale x own weights + shift - the layer's weights|^2."""
        parts = [(self.scale * own + self.shift - other).square().sum() for own, other in self.pairs(network)]
        return torch.stack(parts).sum()


class Stream(nn.Module):
    """Twins of a network's last `untied` convolutions and linear layers, or of all. Everything else is shared."""

    def __init__(self, network: nn.Module, untied: int | None, lr_scales: Mapping[nn.Parameter, float]) -> None:
        super().__init__()
        layers = [
            (path, layer)
            for path, layer in network.named_modules()
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.weight.requires_grad
        ]
        self.twins = [
            Twin(path, layer, lr_scales[layer.get_parameter("weight")]) for path, layer in layers[-(untied or 0) :]
        ]
        for number, twin in enumerate(self.twins):
            self.add_module(str(number), twin)

    def copy_from(self, network: nn.Module) -> None:
        for twin in self.twins:
            for own, other in twin.pairs(network):
                own.copy_(other)

    def through(self, network: nn.Module, inputs: Tensor) -> Tensor:
        weights = {f"{twin.path}.{name}": value for twin in self.twins for name, value in twin.weights.items()}
        return functional_call(network, weights, inputs)

    def distances(self, network: nn.Module) -> Tensor:
        return torch.stack([twin.distance(network) for twin in self.twins])
