"""Our self-training, and what `auto` picks."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageOps
from sklearn.datasets import load_sample_images
from support import bare_method, descend
from torch.nn.functional import cross_entropy

from uda_lightning.losses.class_shares import doubt_about_classes, estimate_shares, steer
from uda_lightning.nets.normalization import batch_norms
from uda_lightning.nets.preprocess import Preprocess
from uda_lightning.run.api import configure


def test_sure_predictions_count_for_their_class_and_the_rest_for_all():
    probabilities = torch.tensor([[0.99, 0.01, 0.0]] * 5 + [[0.0, 0.97, 0.03]] * 2 + [[0.5, 0.3, 0.2]] * 3)
    torch.testing.assert_close(estimate_shares(probabilities, 0.95), torch.tensor([0.6, 0.3, 0.1]))


def test_steering_helps_a_starved_class_but_not_against_a_sure_prediction():
    probabilities = torch.tensor([[0.6, 0.4], [0.999, 0.001]])
    steered = steer(probabilities, torch.tensor([1.0, 0.0]), torch.tensor([0.8, 0.2]))
    assert steered.argmax(1).tolist() == [1, 0]
    torch.testing.assert_close(steer(probabilities, *[torch.tensor([0.7, 0.3])] * 2), probabilities)


@pytest.mark.parametrize(("counts", "doubt"), [((10, 10, 10), 0), ((5, 10, 15), 0), ((7, 23, 30), 0.5), ((9, 9, 0), 1)])
def test_doubt_follows_the_rarest_class(counts, doubt):
    probabilities = torch.eye(3).repeat_interleave(torch.tensor(counts), 0)
    assert doubt_about_classes(probabilities).item() == pytest.approx(doubt, abs=1e-6)


@pytest.mark.parametrize(
    ("progress", "doubt", "threshold", "source_weight", "weight"),
    [(0.125, 1, 0.4, 0.8, 0.5), (0.55, 1, 0.2, 0.2, 1), (0.125, 0, 0, 0.8, 0.5)],
)
def test_step(progress, doubt, threshold, source_weight, weight):
    method, batch = bare_method("method=auto", "method.threshold=0.4", progress=progress)
    method.shares.copy_(torch.tensor([0.4, 0.3, 0.2, 0.1]))
    method.doubt.fill_(doubt)
    for layer in batch_norms(method.teacher):  # so that an untrained teacher tells the images apart
        layer.running_var.fill_(0.1)
    plain = deepcopy(method)
    method.adapt(batch)

    probabilities = plain.teacher.eval()(batch.target).softmax(1)
    plain.predicted = 0.95 * 0.25 + 0.05 * probabilities.mean(0)
    steered = probabilities * plain.shares / plain.predicted
    kept = steered.amax(1) / steered.sum(1) >= threshold
    assert 0 < kept.sum() < len(kept) if threshold == 0.4 else kept.all()
    labels = steered.square() / steered.square().sum(1, keepdim=True)
    source, strong = plain(torch.cat([batch.source, batch.target])).chunk(2)
    consistency = -(labels * strong.log_softmax(1))[kept].sum() / len(kept)
    descend(source_weight * cross_entropy(source, batch.labels) + weight * consistency, plain)
    student = plain.state_dict()
    for key, value in plain.teacher.state_dict().items():
        if value.is_floating_point():
            value.copy_(0.97 * value + 0.03 * student[key])
    torch.testing.assert_close(method.state_dict(), plain.state_dict(), rtol=1e-3, atol=2e-5)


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


def test_a_grey_source_is_tinted_for_a_target_in_colour(tmp_path):
    given = folders(tmp_path, character)
    for file in (tmp_path / "target").iterdir():
        ImageOps.colorize(Image.open(file), "red", "green").save(file)
    config = configure(given)[1]
    assert (config["data"]["channels"], config["backbone"]["normalize"]) == (3, "per_channel")
    assert config["augment"]["source"]["tint"] == 1 and "tint" not in config["augment"]["target"]


def test_centring_each_channel_removes_the_colour_of_the_ground():
    pixels = torch.randint(100, (2, 8, 8, 3), dtype=torch.uint8)
    preprocess = Preprocess((8, 8), "per_channel")
    torch.testing.assert_close(preprocess(pixels + torch.tensor([150, 0, 60], dtype=torch.uint8)), preprocess(pixels))


@pytest.mark.parametrize(("draw", "source_steps"), [(character, 300), (photo(40), 2000)])
def test_only_a_few_clean_characters_get_a_short_source_stage(draw, source_steps, tmp_path):
    config = configure(folders(tmp_path, draw))[1]
    assert config["steps"] == source_steps + 1200
    assert config["steps"] * config["method"]["source_share"] == pytest.approx(source_steps)
