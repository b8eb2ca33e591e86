"""Share source pre-training between runs in which it is identical."""

import hashlib
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer

from uda_lightning.engine import checkpoints
from uda_lightning.engine.monitor import Monitor
from uda_lightning.errors import UdaError
from uda_lightning.files import cache_root, fingerprint


class SharedPretraining(Callback):
    """Caches the result of a first stage marked `pretraining`.

    `conditions` names all that the stage depends on outside the method: data, augmentation, precision and hardware.
    """

    def __init__(self, monitor: Monitor, conditions: object) -> None:
        self.monitor, self.method = monitor, monitor.method
        stage, self.span = self.method.schedule[0]
        self.networks = torch.nn.ModuleDict({"encoder": self.method.encoder, "head": self.method.head})
        given = self.method.given
        code = sorted((file.name, file.stat().st_mtime_ns) for file in Path(__file__).parents[1].rglob("*.py"))
        weights = hashlib.sha256()
        for value in self.networks.state_dict().values():
            weights.update(value.contiguous().numpy().tobytes())
        key = fingerprint(
            *(
                conditions,
                code,
                torch.__version__,
                weights.hexdigest(),
                repr(self.networks),
                given.backbone,
                given.seed,
            ),
            *(given.optimizer, stage.optimizer, stage.rates, stage.frozen, stage.step.__qualname__, len(self.span)),
        )
        self.path = cache_root() / "pretraining" / f"{key}.pt"

    def reuse(self) -> bool:
        """Skip the stage if an earlier run did it."""
        try:
            cached = checkpoints.load(self.path, "")
        except UdaError:
            return False
        self.networks.load_state_dict(cached["state_dict"])
        self.method.steps_done = self.span.stop
        # The stage's time still counts, so that methods compare fairly whichever ran first.
        self.monitor.history, self.monitor.seconds = cached["losses"], cached["seconds"]
        return True

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if self.method.steps_done == self.span.stop and trainer.is_global_zero:
            scores = ("label_free/", "target/")
            losses = [{key: row[key] for key in row if not key.startswith(scores)} for row in self.monitor.history]
            content = {"state_dict": self.networks.state_dict(), "losses": losses, "seconds": self.monitor.seconds}
            checkpoints.save(content, self.path)
