"""One MCD step (batch 128, 4 generator updates) in pytorch-adapt and in our Trainer, on the same networks."""

import argparse
from typing import Any

import torch
from peer import loader, networks, peer_step
from pytorch_adapt.hooks import MCDHook
from pytorch_adapt.layers import MultipleModels
from timing import DEVICE, print_comparison, time_loop, time_trainer

from uda_lightning.engine.precision import choose_precision

SETTINGS = ("method=mcd", "data=fonts_optdigits", "augment=none", "data.batch_size=128", "method.batch_norm=mixed")
LENGTH: dict[str, Any] = {"warmup": 10, "steps": 20} if DEVICE.type == "cuda" else {"warmup": 2, "steps": 1}


def time_peer(backbone: str) -> float:
    method, domains = networks(*SETTINGS, f"backbone={backbone}")
    models = {"G": method.encoder, "C": MultipleModels(*method.head)}
    generator, classifiers = (torch.optim.Adam(one.parameters(), 2e-4, weight_decay=5e-4) for one in models.values())
    return time_loop(peer_step(MCDHook([generator], [classifiers], repeat=4), models), loader(domains, 128), **LENGTH)


def time_ours(backbone: str, compiled: bool) -> dict[str, float]:
    settings = (*SETTINGS, f"backbone={backbone}")
    times = {
        "ours, fp32": time_trainer(*settings, "trainer.precision=32-true", **LENGTH),
        f"ours, {choose_precision('auto', DEVICE)} (the default)": time_trainer(*settings, **LENGTH),
    }
    if compiled:
        times["ours, compiled (the default in long runs)"] = time_trainer(*settings, "engine.compile=true", **LENGTH)
    return times


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbones", nargs="*", default=["mcd_svhn", "dtn"])
    parser.add_argument("--compile", action="store_true", help="also time torch.compile, which takes a minute")
    arguments = parser.parse_args()
    # The peer goes first, since our Trainer changes how the whole process allocates memory.
    for name, peer in [(name, time_peer(name)) for name in arguments.backbones]:
        times = {"pytorch-adapt, fp32, DataLoader": peer} | time_ours(name, arguments.compile)
        print_comparison(f"MCD, backbone={name}", times)
