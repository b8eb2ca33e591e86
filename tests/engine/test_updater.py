from copy import deepcopy

import pytest
import torch
from support import bare_method
from torch import nn

from uda_lightning.engine.optimizers import OptimizerSettings
from uda_lightning.engine.precision import autocast, choose_precision
from uda_lightning.engine.updater import Updater
from uda_lightning.errors import UdaError

CPU = torch.device("cpu")


def two_networks():
    torch.manual_seed(0)
    return nn.ModuleDict({"first": nn.Linear(4, 8), "second": nn.Linear(8, 1)})


def updater_for(networks, scaled=False, **settings):
    return Updater(networks, OptimizerSettings(**{"name": "sgd", "lr": 0.1} | settings), {}, CPU, scaled)


def loss_of(networks):
    return networks["second"](networks["first"](torch.linspace(-1, 1, 12).view(3, 4))).float().square().mean()


@pytest.mark.parametrize("clip", [None, 0.05])
def test_fp16_with_two_optimizers_and_a_growing_scale_matches_fp32(clip):
    results = []
    for precision in ("32-true", "16-mixed"):
        networks = two_networks()
        updater = updater_for(networks, clip=clip)
        updater.scaler = torch.amp.GradScaler("cpu", 256.0, growth_interval=1, enabled=precision == "16-mixed")
        for _ in range(3):
            with autocast(precision, CPU):
                updater.update(loss_of(networks), ["first", "second"])
        results.append(networks.state_dict())
    assert updater.scaler.get_scale() == 2048
    torch.testing.assert_close(*results, atol=2e-4, rtol=0)


def test_clipping_bounds_the_whole_update():
    networks = two_networks()
    before = nn.utils.parameters_to_vector(networks.parameters())
    updater_for(networks, clip=0.01).update(loss_of(networks), ["first", "second"])
    assert (nn.utils.parameters_to_vector(networks.parameters()) - before).norm().item() == pytest.approx(1e-3, 1e-2)


@pytest.mark.parametrize("name", ["sgd", "adam"])
def test_an_overflowing_first_step_is_skipped_without_a_trace(name):
    networks, untouched = two_networks(), two_networks()
    updater = updater_for(networks, scaled=True, name=name)
    updater.update(loss_of(networks) * torch.inf, ["first", "second"])
    updater.update(loss_of(networks), ["first", "second"])
    updater_for(untouched, name=name).update(loss_of(untouched), ["first", "second"])
    torch.testing.assert_close(networks.state_dict(), untouched.state_dict())


def test_no_gradient_is_computed_for_a_network_that_is_not_named():
    networks = two_networks()
    before, reached = deepcopy(networks), []
    networks["second"].weight.register_hook(reached.append)
    updater_for(networks).update(loss_of(networks), ["first"])
    assert not reached and networks["second"].weight.equal(before["second"].weight)
    assert not networks["first"].weight.equal(before["first"].weight)


def test_rates_follow_the_schedule_the_stage_and_lr_scale():
    networks = two_networks()
    networks["first"].lr_scale = 0.1
    updater = Updater(networks, OptimizerSettings(lr=2.0, schedule="inverse"), {"second": 0.5}, CPU, False)
    updater.schedule(0.3)
    rates = [optimizer.param_groups[0]["lr"].item() for optimizer in updater.optimizers.values()]
    assert rates == pytest.approx([0.2 * 4**-0.75, 4**-0.75])


def test_repeated_generator_updates_see_new_weights_under_bf16():
    method, batch = bare_method("method=mcd", lr=1.0)
    update, losses = method.update, []
    method.update = lambda loss, *names: (losses.append(loss.item()), update(loss, *names))
    # As under a Lightning release that turns the cache of cast weights on.
    with torch.autocast("cpu", torch.bfloat16, cache_enabled=True), autocast("bf16-mixed", CPU):
        method.adapt(batch)
    assert len(set(losses[2:])) == 4


def test_default_precision_follows_the_hardware(monkeypatch):
    for has_bf16, expected in ((True, "bf16-mixed"), (False, "32-true")):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda has_bf16=has_bf16: has_bf16)
        assert choose_precision("auto", CPU) == expected
    for generation, expected in ((9, "bf16-mixed"), (7, "16-mixed"), (6, "32-true")):
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _, generation=generation: (generation, 0))
        assert choose_precision("auto", torch.device("cuda")) == expected
    with pytest.raises(UdaError, match="Did you mean 'bf16-mixed'"):
        choose_precision("bf16mixed", CPU)


@pytest.mark.parametrize("name", ["adam", "sgd"])
def test_channels_last_weights_move_and_are_saved_as_in_plain_torch(name):
    torch.manual_seed(0)
    ours, images = nn.Conv2d(3, 4, (2, 5)), torch.randn(2, 3, 6, 6)
    plain = deepcopy(ours)
    updater = updater_for({"net": ours.to(memory_format=torch.channels_last)}, name=name)
    parameters = plain.parameters()
    optimizer = torch.optim.Adam(parameters, 0.1) if name == "adam" else torch.optim.SGD(parameters, 0.1, 0.9)
    for _ in range(3):
        updater.update(ours(images).square().mean(), ["net"])
        optimizer.zero_grad()
        plain(images).square().mean().backward()
        optimizer.step()
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())
    torch.testing.assert_close(updater.state_dict()["optimizers"]["net"], optimizer.state_dict()["state"])
    assert all(view.is_contiguous() for view in updater.views["net"].values())
