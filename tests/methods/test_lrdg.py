"""LRDG's two steps against plain torch, and what makes it domain generalization."""

from copy import deepcopy

import pytest
import torch
from support import assert_same, assert_same_parameters, bare_method, descend, train_tiny, weights
from torch.distributions import Categorical
from torch.nn.functional import cross_entropy

from uda_lightning.errors import UdaError
from uda_lightning.nets.unet import UNet
from uda_lightning.run.config import choices, compose


def mean_entropy(logits):
    return Categorical(logits=logits).entropy().mean()


def test_specialists_learn_their_own_domain_and_doubt_the_others():
    method, batch = bare_method("method=lrdg", "method.specialist_weight=0.6", stage=0)
    plain = deepcopy(method)
    method.specialise(batch)
    for domain, specialist in enumerate(plain.specialists):
        logits, own = specialist(batch.source), batch.source_domain == domain
        descend(cross_entropy(logits[own], batch.labels[own]) - 0.6 * mean_entropy(logits[~own]), specialist)
    assert_same_parameters(method, plain)


def test_unet_and_classifier_learn_together_against_fixed_specialists():
    settings = ("method.weight=5", "method.reconstruction_weight=0.3", "method.residual=false")
    method, batch = bare_method("method=lrdg", *settings)
    batch.stored["source_domain"] = torch.tensor([1, 0, 0, 1] * 4)
    with torch.no_grad():  # an untrained specialist is already as uncertain as can be
        for specialist in method.specialists:
            specialist[1][-1].weight *= 300
    plain = deepcopy(method)
    method.generalise(batch)
    cleaned = plain.unet(batch.source)
    doubt = sum(mean_entropy(net(cleaned[batch.source_domain == n])) for n, net in enumerate(plain.specialists)) / 2
    task = cross_entropy(plain.head(plain.encoder(cleaned)), batch.labels)
    descend(task - 5 * doubt + 0.3 * (cleaned - batch.source).square().mean(), plain.unet, plain.encoder, plain.head)
    assert_same_parameters(method, plain)


def test_sees_no_target_image_and_saves_grids(tmp_path):
    real, noise = (
        train_tiny(tmp_path / flag, "method=lrdg", f"data.noise_target={flag}") for flag in ("false", "true")
    )
    assert_same(weights(real), weights(noise))
    assert real.results["selection"] == noise.results["selection"]
    assert real.results["selection"]["rule"] == "source_validation"
    assert {"unet_input_0000012.png", "unet_output_0000012.png"} <= {f.name for f in (real.folder / "images").iterdir()}


def test_refuses_a_single_source(tmp_path):
    with pytest.raises(UdaError, match="only one"):
        train_tiny(tmp_path / "run", "method=lrdg", "data.source_domains=1")
    assert not (tmp_path / "run").exists()


def test_unet_keeps_any_size_and_a_residual_one_starts_as_the_identity():
    images = torch.randn(2, 3, 19, 26)
    assert UNet(3, 4, 4, residual=False)(images).shape == images.shape
    assert_same(UNet(3, 4, 2, residual=True)(images), images)


@pytest.mark.parametrize("experiment", [name for name in choices("experiment") if "lrdg" in name])
def test_erm_gets_the_same_settings(experiment):
    lrdg, erm = (compose([f"experiment={experiment}", *more]) for more in ([], ["method=source_only"]))
    assert set(erm["method"]) == {"_target_", "name", "batch_norm"}
    assert lrdg["method"]["name"] == "lrdg"
    assert erm | {"method": None} == lrdg | {"method": None}
