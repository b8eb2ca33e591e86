"""What every method gets from the engine, and must not break."""

import pickle

import pytest
import torch
from contract import CONFIGURED, overrides_for
from lightning import Callback
from support import assert_same, train_in_pieces, train_tiny, weights
from torch.utils._python_dispatch import TorchDispatchMode

from uda_lightning.engine.updater import Updater

# Each reads a device value on the host, copies from the host, or makes a shape that depends on data.
SYNCHRONISING = ("_local_scalar_dense", "nonzero", "masked_select", "unique", "bincount", "lift_fresh", "_linalg_check")


class Observer(Callback):
    def __init__(self):
        self.steps, self.changed_while_frozen = [], set()

    def on_train_batch_start(self, trainer, method, batch, _):
        self.method, self.data, self.keys = method, trainer.datamodule, set(batch)
        self.buffers = {name: value.clone() for name, value in method.named_buffers() if "running" in name}

    def on_train_batch_end(self, trainer, method, *_):
        self.steps.append(trainer.global_step)
        stage, span = method.stage_at(method.steps_done - 1)
        if span.start + 1 < method.steps_done < span.stop:
            frozen = tuple(f"{name}." for name in stage.frozen)
            watched = (name for name in self.buffers if name.startswith(frozen))
            self.changed_while_frozen |= {n for n in watched if not self.buffers[n].equal(method.get_buffer(n))}


@pytest.fixture(scope="module", params=list(CONFIGURED))
def trained(request, tmp_path_factory):
    observer, overrides = Observer(), overrides_for(request.param)
    return overrides, train_tiny(tmp_path_factory.mktemp("run"), *overrides, callbacks=[observer]), observer


def test_n_steps_are_n_batches(trained):
    _, run, observer = trained
    assert observer.steps == list(range(1, 13))
    assert run.results["steps"] == torch.load(run.checkpoint, weights_only=True)["global_step"] == 12


def test_declares_its_batch_norm_policy_and_leaves_frozen_networks_alone(trained):
    _, run, observer = trained
    assert run.results["protocol"]["batch_norm"] in ("joint", "separate", "mixed")
    assert not observer.changed_while_frozen


def test_resumes_bit_for_bit_inside_and_between_stages(trained, tmp_path):
    overrides, run, observer = trained
    spans = [span for _, span in observer.method.schedule]
    stops = sorted({step for span in spans for step in (span.start + 1, span.stop)} - {12})
    resumed = train_in_pieces(tmp_path, stops, *overrides)
    assert_same(weights(resumed), weights(run))
    for key in ("target", "oracle", "label_free", "details"):
        assert resumed.results[key] == run.results[key]


def test_target_labels_do_not_reach_training(trained, tmp_path):
    overrides, run, observer = trained
    supervised = bool(observer.method.shots)
    assert run.results["protocol"]["supervised"] == supervised == ("supervised_labels" in observer.keys)
    assert "target_labels" not in observer.keys
    if not supervised:
        assert_same(weights(train_tiny(tmp_path, *overrides, "data.shuffle_target_labels=true")), weights(run))


def test_method_and_data_can_be_pickled(trained):
    _, run, observer = trained
    method, data = pickle.loads(pickle.dumps((observer.method, observer.data)))
    assert_same(method.state_dict(), weights(run))
    assert data.domains.target.fingerprint == observer.data.domains.target.fingerprint


@pytest.mark.parametrize("name", [name for name, config in CONFIGURED.items() if "weight" in config["method"]])
def test_adaptation_weight_changes_the_encoder(name, tmp_path):
    weight = CONFIGURED[name]["method"]["weight"]
    # Adam is blind to the scale of a loss that stands alone.
    settings = [*overrides_for(name), "optimizer.name=sgd", "optimizer.lr=0.01", "steps=8"]
    # So few steps make no prediction confident.
    settings += ["method.threshold=0"] if "threshold" in CONFIGURED[name]["method"] else []
    first, second = (
        weights(train_tiny(tmp_path / str(w), *settings, f"method.weight={w}")) for w in (weight, weight / 4)
    )
    assert any(not first[key].equal(second[key]) for key in first if "encoder" in key and key.endswith("weight"))


class HostReads(TorchDispatchMode):
    def __init__(self, found):
        super().__init__()
        self.found, self.paused = found, False

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        masked = "index" in operator.__name__ and isinstance(args[1], list | tuple)
        masked = masked and any(index is not None and index.dtype == torch.bool for index in args[1])
        if not self.paused and (masked or any(name in operator.__name__ for name in SYNCHRONISING)):
            self.found.add(operator.__name__)
        return operator(*args, **kwargs or {})


class WatchSteps(Callback):
    def __init__(self):
        self.mode = HostReads(set())

    def on_train_start(self, trainer, method):
        step = method._eager_step

        def watched(batch):
            self.mode.paused = not method.stage_at(method.steps_done)[0].capturable
            with self.mode:
                return step(batch)

        method._eager_step = watched


@pytest.mark.parametrize("name", list(CONFIGURED))
def test_mixed_precision_steps_never_wait_for_the_device(name, tmp_path, monkeypatch):
    watch, update = WatchSteps(), Updater.update

    def unwatched_update(*args):
        # On a CPU the optimizers read their rates directly.
        paused, watch.mode.paused = watch.mode.paused, True
        update(*args)
        watch.mode.paused = paused

    monkeypatch.setattr(Updater, "update", unwatched_update)
    run = train_tiny(tmp_path, *overrides_for(name), "trainer.precision=bf16-mixed", "steps=6", callbacks=[watch])
    assert run.results["hardware"]["precision"] == "bf16-mixed"
    assert not watch.mode.found
