"""A tiny adaptation problem, and ways to train on it in a fraction of a second."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning import Callback

from uda_lightning import train
from uda_lightning.data.splits import Domains, Shape, Split
from uda_lightning.data.store import Store
from uda_lightning.engine.optimizers import OptimizerSettings
from uda_lightning.engine.updater import Updater
from uda_lightning.errors import Interrupted
from uda_lightning.files import data_root, fingerprint
from uda_lightning.run.build import build_backbone, build_method, facts_of
from uda_lightning.run.config import compose

CONFIGS = Path(__file__).parent / "conf"
CLASSES = ["across", "down", "falling", "rising"]
TINY = [
    *("data=toy", "backbone=compact", "backbone.width=4", "steps=12", "validations=2", "report=false"),
    *("trainer.accelerator=cpu", "trainer.precision=32-true", "trainer.enable_progress_bar=false"),
    "engine.reuse_pretraining=false",
]


def needs_data(*paths):
    return pytest.mark.skipif(not all((data_root() / path).exists() for path in paths), reason="needs UDA_DATA_ROOT")


def stripes(shape, count, seed, shifted=False):
    """Stripes in four directions. The shifted domain is fainter, noisier and lit from one side."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 4
    y, x = np.mgrid[: shape.height, : shape.width]
    waves = np.sin(np.stack([y, x, x - y, x + y])[labels] * 1.1 + random.uniform(0, 6, (count, 1, 1)))
    noise = random.normal(size=waves.shape)
    images = 0.2 + 0.1 * waves + 0.05 * noise + 0.6 * x / shape.width if shifted else 0.5 + 0.4 * waves + 0.03 * noise
    return np.repeat((255 * images.clip(0, 1)).astype(np.uint8)[..., None], shape.channels, 3), labels


def split_of(images, labels):
    return Split.of(
        Store(images, fingerprint(images.tobytes().hex())), [f"{i}.png" for i in range(len(images))], labels
    )


def read_toy(shape, source_count, target_count, source_domains, shuffle_target_labels, noise_target, open_set):
    def target(seed):
        images, labels = stripes(shape, target_count, seed, shifted=True)
        random = np.random.default_rng(9)
        return split_of(
            random.integers(0, 256, images.shape, np.uint8) if noise_target else images,
            random.permutation(labels) if shuffle_target_labels else labels,
        )

    sources = [split_of(*stripes(shape, source_count // source_domains, 10 + n)) for n in range(source_domains)]
    names = [f"source{n}" for n in range(source_domains)]
    classes = [*CLASSES, "unknown"] if open_set else CLASSES
    return Domains(
        classes, Split.pool(sources), split_of(*stripes(shape, 21, 1)), target(2), target(3), names, open_set
    )


def train_tiny(out, *overrides, **settings):
    return train(*TINY, *overrides, config_dirs=[CONFIGS], out=out, **settings)


def weights(run):
    return torch.load(run.model, weights_only=True)["state_dict"]


def assert_same(first, second):
    torch.testing.assert_close(first, second, rtol=0, atol=0)


class StopAt(Callback):
    """Sends this process a signal during a step."""

    def __init__(self, step, number=signal.SIGTERM):
        self.step, self.number = step, number

    def on_train_batch_start(self, trainer, method, *_):
        if method.steps_done + 1 == self.step:
            os.kill(os.getpid(), self.number)


def train_in_pieces(out, stops, *overrides):
    """Interrupt a run at each of `stops`, and resume it to the end."""
    with pytest.raises(Interrupted):
        train_tiny(out, *overrides, callbacks=[StopAt(stops[0])])
    for stop in stops[1:]:
        with pytest.raises(Interrupted):
            train(resume=out, callbacks=[StopAt(stop)])
    return train(resume=out)


def bare_method(*overrides, stage=-1, lr=0.1, progress=0.5):
    """A method outside any Trainer, ready for one step of a stage with plain SGD, and a batch with no augmentation."""
    from uda_lightning.data.views import Batch

    config = compose([*TINY, "augment=none", "backbone.dropout=0", *overrides], [CONFIGS])
    backbone = build_backbone(config)
    arguments = {key: value for key, value in config["data"].items() if key in read_toy.__code__.co_varnames}
    domains = read_toy(Shape(*backbone.stored_size, backbone.channels), **arguments)
    method = build_method(config, backbone, facts_of(domains))
    for name in method.stages()[stage].frozen:
        method.get_submodule(name).eval()
    sgd = OptimizerSettings(name="sgd", lr=lr, momentum=0)
    method.updater = Updater(dict(method.named_children()), sgd, {}, torch.device("cpu"), scale_losses=False)
    method.progress.fill_(progress)
    rows = np.arange(0, 32, 2) + np.arange(16) // 4 % 2
    stored = {
        "source": domains.source.take(rows),
        "source_labels": domains.source.labels[rows],
        "source_domain": domains.source.origin[rows],
        "target": domains.target.take(rows),
        "target_index": rows,
        "supervised": domains.target.take(rows),
        "supervised_labels": domains.target.labels[rows],
    }
    return method, Batch({key: torch.from_numpy(value) for key, value in stored.items()}, method.views)


def descend(loss, *networks, lr=0.1):
    """One step of gradient descent in plain torch."""
    parameters = [parameter for network in networks for parameter in network.parameters() if parameter.requires_grad]
    gradients = torch.autograd.grad(loss, parameters, allow_unused=True, materialize_grads=True)
    with torch.no_grad():
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter -= lr * gradient


def assert_same_parameters(method, reference):
    """Every network has moved as in the reference, and no other has moved at all."""
    torch.testing.assert_close(
        dict(method.named_parameters()), dict(reference.named_parameters()), rtol=1e-3, atol=2e-5
    )
