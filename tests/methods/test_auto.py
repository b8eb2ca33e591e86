"""Our self-training, and what `auto` picks."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from sklearn.datasets import load_sample_images
from support import assert_same_parameters, bare_method, descend
from torch.nn.functional import cross_entropy

from uda_lightning.losses.class_shares import estimate_shares, steer
from uda_lightning.run.api import configure


def test_sure_predictions_count_for_their_class_and_the_rest_for_all():
    probabilities = torch.tensor([[0.99, 0.01, 0.0]] * 5 + [[0.0, 0.97, 0.03]] * 2 + [[0.5, 0.3, 0.2]] * 3)
    torch.testing.assert_close(estimate_shares(probabilities, 0.95), torch.tensor([0.6, 0.3, 0.1]))


def test_steering_helps_a_starved_class_but_not_against_a_sure_prediction():
    probabilities = torch.tensor([[0.6, 0.4], [0.999, 0.001]])
    steered = steer(probabilities, torch.tensor([1.0, 0.0]), torch.tensor([0.8, 0.2]))
    assert steered.argmax(1).tolist() == [1, 0]
    torch.testing.assert_close(steer(probabilities, *[torch.tensor([0.7, 0.3])] * 2), probabilities)


def test_step():
    method, batch = bare_method("method=auto", "method.threshold=0.35", progress=0.125)
    method.shares.copy_(torch.tensor([0.4, 0.3, 0.2, 0.1]))
    plain = deepcopy(method)
    method.adapt(batch)
    source, strong, weak = plain(torch.cat([batch.source, batch.target, batch.target])).chunk(3)
    probabilities = weak.softmax(1).detach()
    steered = probabilities * plain.shares / (0.9 * 0.25 + 0.1 * probabilities.mean(0))
    confidence, labels = (steered / steered.sum(1, keepdim=True)).max(1)
    kept = confidence >= 0.35
    assert 0 < kept.sum() < len(kept)
    consistency = cross_entropy(strong[kept], labels[kept], reduction="sum") / len(kept)
    descend(cross_entropy(source, batch.labels) + 0.5 * consistency, plain)
    assert_same_parameters(method, plain)


def character(number):
    image = Image.new("L", (200, 200), 255)
    ImageDraw.Draw(image).text((50, 10), "AB"[number % 2], 0, font_size=150 + number)
    return image


def photo(side):
    photos = load_sample_images().images
    return lambda n: Image.fromarray(np.roll(photos[n % 2], 20 * n, 1)[:400, :400]).resize((side, side))


def folders(root, draw):
    for number in range(10):
        for folder in (root / "source" / "AB"[number % 2], root / "target"):
            folder.mkdir(parents=True, exist_ok=True)
            draw(number).save(folder / f"{number}.png")
    return [
        "data=folders",
        f"data.source={root / 'source'}",
        f"data.target={root / 'target'}",
        "trainer.accelerator=cpu",
    ]


@pytest.mark.parametrize(
    ("draw", "backbone", "channels", "method"),
    [
        (character, "compact", 1, "Auto"),
        (photo(40), "compact", 3, "Auto"),
        (photo(300), "dinov2_small", 3, "Neighbours"),
    ],
)
def test_choices_follow_the_images_and_source_only_gets_the_same_input(draw, backbone, channels, method, tmp_path):
    given = folders(tmp_path, draw)
    auto, baseline = (configure([*given, *extra])[1] for extra in ([], ["method=source_only"]))
    assert (auto["backbone"]["name"], auto["data"]["channels"]) == (backbone, channels)
    assert (auto["method"]["name"], auto["method"]["_target_"].rpartition(".")[2]) == ("auto", method)
    assert auto["select"] == "guarded" and backbone in auto["auto"]["backbone"]
    assert (baseline["backbone"], baseline["augment"]) == (auto["backbone"], auto["augment"])


def test_what_the_user_gives_stands(tmp_path):
    config = configure([*folders(tmp_path, character), "steps=7", "backbone.width=8", "augment=none", "select=last"])[1]
    assert (config["steps"], config["backbone"]["width"], config["select"]) == (7, 8, "last")
    assert config["augment"]["source"] == {} and "steps" in config["auto"]["set by you instead"]
