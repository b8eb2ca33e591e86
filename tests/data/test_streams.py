"""Sample order, streams and batch augmentation."""

from collections import Counter
from dataclasses import fields

import numpy as np
import pytest
import torch
from support import read_toy
from torch.nn.functional import avg_pool2d, max_pool2d

from uda_lightning.data import streams
from uda_lightning.data.augment import Augment
from uda_lightning.data.module import Batches, DomainData
from uda_lightning.data.sampling import Order
from uda_lightning.data.scenes import place_in_scenes
from uda_lightning.data.splits import Shape
from uda_lightning.data.supervision import reveal_labels


def toy(target_count=37):
    return read_toy(Shape(8, 8, 1), 48, target_count, 2, False, False, False)


@pytest.mark.parametrize("seed", range(20))
def test_each_epoch_is_a_permutation_however_it_is_read(seed):
    random = np.random.default_rng(seed)
    count = int(random.integers(1, 50))
    whole = Order(count, [seed]).at(np.arange(4 * count))
    assert (np.sort(whole.reshape(4, count)) == np.arange(count)).all()
    positions = random.integers(0, 4 * count, (3, 5))
    assert (Order(count, [seed]).at(positions) == whole[positions]).all()


@pytest.mark.parametrize("seed", range(10))
def test_balanced_groups_take_turns(seed):
    groups = np.repeat([0, 3, 7], np.random.default_rng(seed).integers(1, 40, 3))
    drawn = groups[Order(len(groups), [seed], groups).at(np.arange(len(groups)))]
    counts = Counter(drawn.tolist())
    assert len(counts) == 3 and max(counts.values()) - min(counts.values()) <= 1


def test_a_target_smaller_than_a_batch_fills_every_batch():
    batches = list(Batches(DomainData(toy(target_count=3), 4).streams, range(5), 4))
    assert [(len(batch["source"]), len(batch["target"])) for batch in batches] == [(4, 4)] * 5


def test_ranks_share_out_the_order_and_equal_domains_are_shuffled_apart():
    data = DomainData(toy(target_count=48), 4)
    indices = [batch["target_index"] for rank in (0, 1) for batch in Batches(data.streams, range(6), 4, rank, 2)]
    assert sorted(torch.cat(indices).tolist()) == list(range(48))
    source, target = (stream.order.at(np.arange(48)) for stream in data.streams)
    assert (source != target).any()


def test_streaming_gives_the_batches_of_resident_data(monkeypatch):
    data = DomainData(toy(), 4)
    resident = list(Batches(data.streams, range(250, 520), 4))
    monkeypatch.setattr(streams, "RESIDENT_BYTES_ON_CPU", 0)
    torch.testing.assert_close(list(Batches(data.streams, range(250, 520), 4)), resident)


def test_revealed_labels_are_never_scored():
    domains = toy()
    transductive = type(domains)(domains.classes, domains.source, domains.source_test, domains.target, domains.target)
    scored, revealed = reveal_labels(transductive, 2, seed=0)
    assert np.bincount(revealed.labels).tolist() == [2] * 4
    assert set(scored.target_test.names[scored.target_test.labels == -1]) == set(revealed.names)


@pytest.mark.parametrize("setting", [field.name for field in fields(Augment)])
def test_each_augmentation_is_drawn_for_each_image(setting):
    torch.manual_seed(0)
    images = torch.rand(1, 3, 12, 12).repeat(32, 1, 1, 1)
    changed = Augment(**{setting: True if setting == "flip" else 0.5})(images, (12, 12))
    assert changed.shape == images.shape and changed.isfinite().all()
    assert (changed - changed[0]).abs().amax() > 0.01
    assert Augment()(images, (12, 12)) is images


def test_scenes_show_the_drawing_on_varied_backgrounds():
    torch.manual_seed(0)
    red_square = torch.zeros(64, 4, 32, 32)
    red_square[:, [0, 3], 8:24, 8:24] = 1
    scenes = place_in_scenes(red_square, (16, 16), 3)
    assert (scenes[:, :, 8, 8].argmax(1) == 0).all()
    assert scenes[:, :, 0, 0].std(0).min() > 0.05


def test_blur_and_strokes_act_on_each_block_of_nine_pixels():
    images = torch.rand(64, 3, 9, 9)
    torch.testing.assert_close(Augment(blur=1).recolour(images)[..., 1:-1, 1:-1], avg_pool2d(images, 3, 1))
    change = Augment(stroke=1).recolour(images) - images
    lighter = change.sum((1, 2, 3), keepdim=True) > 0
    full = torch.where(lighter, max_pool2d(images, 3, 1, 1), -max_pool2d(-images, 3, 1, 1)) - images
    shares = change.sum((1, 2, 3), keepdim=True) / full.sum((1, 2, 3), keepdim=True)
    torch.testing.assert_close(change, shares * full)
    assert 0 < lighter.sum() < 64 and shares.max() <= 1
