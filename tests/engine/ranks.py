"""One of two ranks: trains every method, and saves what it ended with."""

import sys
from pathlib import Path

import torch
from contract import CONFIGURED, overrides_for
from lightning import Callback
from support import train_in_pieces, train_tiny

from uda_lightning.engine.distributed import average, gather, rank

out = Path(sys.argv[1])


class SaveRank(Callback):
    def __init__(self, name):
        self.name = name

    def on_train_end(self, trainer, method):
        torch.save(method.state_dict(), out / f"{self.name}.{trainer.global_rank}.pt")


for name in CONFIGURED:
    train_tiny(out / name, *overrides_for(name), "steps=6", "validations=1", callbacks=[SaveRank(name)])
train_in_pieces(out / "resumed", [2, 3], "method=adda", "steps=6", "validations=1")

weight = torch.ones(3, requires_grad=True)
gather(torch.arange(12.0).view(2, 2, 3)[rank()] * weight).var(0).sum().backward()
average([weight.grad])
torch.save(weight.grad, out / f"gradient.{rank()}.pt")
