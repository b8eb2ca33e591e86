"""One step of every method that pytorch-adapt also has, in its hooks and in our Trainer, on the same networks.

python benchmarks/peer_steps.py [BACKBONE ...] [METHOD ...]
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from peer import loader, networks, peer_step
from pytorch_adapt import hooks, layers
from pytorch_adapt.layers.utils import get_kernel_scales
from timing import DEVICE, time_loop, time_trainer
from torch import nn

from uda_lightning.engine.precision import choose_precision
from uda_lightning.run.config import choices
from uda_lightning.run.trainer import hardware_name

BATCH = 128
DATA = ("data=fonts_optdigits", "augment=none", f"data.batch_size={BATCH}")
LENGTH: dict[str, Any] = {"warmup": 10, "steps": 20} if DEVICE.type == "cuda" else {"warmup": 2, "steps": 1}
Models = dict[str, nn.Module]

# The peer's ADDA calls torchmetrics in a way that it no longer accepts.
layers.sufficient_accuracy.accuracy = partial(layers.sufficient_accuracy.accuracy, task="binary")


def adam(models: Models, *names: str) -> list[torch.optim.Optimizer]:
    return [torch.optim.Adam(models[name].parameters(), 2e-4, weight_decay=5e-4) for name in names]


def multi_kernel() -> nn.Module:
    return layers.MMDLoss(get_kernel_scales(-2, 2, 5), mmd_type="quadratic")


def aligning(aligner: Any) -> Callable[[Models], Any]:
    return lambda models: hooks.AlignerPlusCHook(adam(models, "G", "C"), aligner_hook=aligner)


def mcd(discrepancy: nn.Module) -> Callable[[Models], Any]:
    return lambda models: hooks.MCDHook(adam(models, "G"), adam(models, "C"), discrepancy_loss_fn=discrepancy, repeat=4)


# For each of our methods, the peer's hook, and the stage of ours that does the same work.
PEERS: dict[str, tuple[Callable[[Models], Any], int]] = {
    "source_only": (lambda models: hooks.ClassifierHook(adam(models, "G", "C")), 0),
    "adabn": (lambda models: hooks.AdaBNHook(domains=["target"]), 1),
    "adda": (lambda models: hooks.ADDAHook(d_opts=adam(models, "D"), g_opts=adam(models, "T"), threshold=0), 1),
    "cdan": (lambda models: hooks.CDANNEHook(opts=adam(models, "G", "C", "D")), 0),
    "coral": (aligning(hooks.AlignerHook(layers.CORALLoss())), 0),
    "dan": (aligning(hooks.FeaturesLogitsAlignerHook(multi_kernel())), 0),
    "dann": (lambda models: hooks.DANNHook(adam(models, "G", "C", "D")), 0),
    "ddc": (aligning(hooks.AlignerHook(layers.MMDLoss())), 0),
    "dirt_t": (lambda models: hooks.VADAHook(d_opts=adam(models, "D"), g_opts=adam(models, "G", "C")), 0),
    "jan": (aligning(hooks.JointAlignerHook(multi_kernel())), 0),
    "mcc": (lambda models: hooks.ClassifierHook(adam(models, "G", "C"), post=[hooks.MCCHook()]), 0),
    "mcd": (mcd(layers.MCDLoss()), 0),
    "rtn": (lambda models: hooks.RTNHook(adam(models, "G", "C", "residual_model")), 0),
    "swd": (mcd(layers.MCDLoss(dist_fn=layers.SlicedWasserstein(m=128))), 0),
}


class WithDomain(nn.Module):
    """The peer's AdaBN hook passes each batch's domain along."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: torch.Tensor, domain: torch.Tensor) -> torch.Tensor:
        return self.network(inputs)


def peer_models(name: str, method: Any) -> Models:
    """Our networks, under the peer's names."""
    head = layers.MultipleModels(*method.head) if name in ("mcd", "swd") else method.head
    models = {"G": method.encoder, "C": head}
    if hasattr(method, "discriminator"):
        models["D"] = nn.Sequential(method.discriminator, nn.Flatten(0))
    if name == "adabn":
        models = {key: WithDomain(network) for key, network in models.items()}
    if name == "adda":
        models |= {"G": method.source_encoder, "T": method.encoder}
    if name == "cdan":
        models["feature_combiner"] = layers.RandomizedDotProduct([method.encoder.width, 10], method.condition.width)
    if name == "dirt_t":
        models["combined_model"] = nn.Sequential(method.encoder, head)
    if name == "rtn":
        models["residual_model"] = layers.PlusResidual(method.residual)
        models["feature_combiner"] = layers.RandomizedDotProduct([method.encoder.width, 10])
    return {key: network.to(DEVICE) for key, network in models.items()}


def settings(name: str, backbone: str) -> tuple[str, ...]:
    return (f"method={name}", f"backbone={backbone}", *DATA)


def time_peer(name: str, backbone: str) -> float:
    method, domains = networks(*settings(name, backbone))
    models = peer_models(name, method)
    return time_loop(peer_step(PEERS[name][0](models), models), loader(domains, BATCH), **LENGTH)


def main(names: list[str], backbones: list[str]) -> None:
    print(f"Milliseconds per step of {BATCH} images, on {hardware_name(DEVICE)}, torch {torch.__version__}\n")
    print(f"| method | backbone | pytorch-adapt | ours, fp32 | ours, {choose_precision('auto', DEVICE)} | speed-up |")
    print("|---|---|--:|--:|--:|--:|")
    # The peer goes first, since our Trainer changes how the whole process allocates memory.
    peers = {(name, backbone): time_peer(name, backbone) for backbone in backbones for name in names}
    for (name, backbone), peer in peers.items():
        plain, ours = (
            time_trainer(*settings(name, backbone), f"trainer.precision={precision}", stage=PEERS[name][1], **LENGTH)
            for precision in ("32-true", "auto")
        )
        print(f"| {name} | {backbone} | {peer:.1f} | {plain:.1f} | {ours:.1f} | {peer / ours:.1f}x |", flush=True)


if __name__ == "__main__":
    given = sys.argv[1:]
    if set(given) - {*PEERS, *choices("backbone")}:
        sys.exit(__doc__)
    backbones = [one for one in given if one not in PEERS]
    main([one for one in given if one in PEERS] or list(PEERS), backbones or ["compact", "dtn"])
