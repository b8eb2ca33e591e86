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


def compare(backbone: str, compiled: bool) -> None:
    length: dict[str, Any] = {"warmup": 10, "steps": 20} if DEVICE.type == "cuda" else {"warmup": 2, "steps": 1}
    settings = (*SETTINGS, f"backbone={backbone}")
    method, domains = networks(*settings)
    models = {"G": method.encoder, "C": MultipleModels(*method.head)}
    generator, classifiers = (
        torch.optim.Adam(model.parameters(), 2e-4, weight_decay=5e-4) for model in models.values()
    )
    step = peer_step(MCDHook([generator], [classifiers], repeat=4), models)
    fastest = choose_precision("auto", DEVICE)
    times = {
        "pytorch-adapt, fp32, DataLoader": time_loop(step, loader(domains, 128), **length),
        "ours, fp32": time_trainer(*settings, "trainer.precision=32-true", **length),
        f"ours, {fastest} (the default)": time_trainer(*settings, **length),
    }
    if compiled:
        times["ours, compiled (the default in long runs)"] = time_trainer(*settings, "engine.compile=true", **length)
    print_comparison(f"MCD, backbone={backbone}", times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbones", nargs="*", default=["mcd_svhn", "dtn"])
    parser.add_argument("--compile", action="store_true", help="also time torch.compile, which takes a minute")
    arguments = parser.parse_args()
    for name in arguments.backbones:
        compare(name, arguments.compile)
