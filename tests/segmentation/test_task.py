"""The loss, the scores and the views, against plain torch and torchmetrics."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, interpolate
from torchmetrics.functional.classification import multiclass_jaccard_index
from toy_pixels import COLOURS, blocks, masked

from uda_lightning.data import streams
from uda_lightning.data.augment import Augment
from uda_lightning.data.module import Batches, DomainData
from uda_lightning.data.pixel_views import PixelViews
from uda_lightning.data.splits import IGNORED, Domains, Split
from uda_lightning.nets.segmenters import FramePreprocess
from uda_lightning.tasks.segmentation import Segmentation


@pytest.fixture
def example():
    torch.manual_seed(0)
    logits, labels = torch.randn(2, 4, 5, 6, requires_grad=True), torch.randint(-1, 4, (2, 20, 24))
    return logits, interpolate(logits, (20, 24), mode="bilinear"), labels


def test_loss_is_cross_entropy_at_the_labels_resolution(example):
    logits, full, labels = example
    torch.testing.assert_close(Segmentation("abcd").loss(logits, labels), cross_entropy(full, labels, ignore_index=-1))


def test_balanced_loss_weighs_rare_classes_up(example):
    logits, full, _ = example
    labels = torch.zeros(2, 20, 24, dtype=torch.long)
    labels[:, :2], labels[:, 10:] = 3, -1
    weights = 1 / torch.log(1.02 + torch.tensor([0.8, 0, 0, 0.2]))
    expected = cross_entropy(full, labels, weights, ignore_index=-1)
    torch.testing.assert_close(Segmentation("abcd", balanced=True).loss(logits, labels), expected)


@pytest.mark.parametrize("balanced", [False, True])
def test_a_batch_of_ignored_pixels_teaches_nothing(example, balanced):
    logits, _, labels = example
    loss = Segmentation("abcd", balanced).loss(logits, torch.full_like(labels, -1))
    assert loss == 0
    assert not torch.autograd.grad(loss, logits)[0].any()


def test_scores_match_torchmetrics(example):
    logits, full, labels = example
    task = Segmentation("abcd")
    scores = task.scores(task.confusion(logits, labels))
    expected = multiclass_jaccard_index(full.argmax(1), labels, 4, average=None, ignore_index=-1)
    assert [scores[f"iou_{name}"] for name in "abcd"] == pytest.approx(expected.tolist())
    assert scores["miou"] == pytest.approx(expected.mean().item())


def test_the_mean_covers_the_classes_that_the_labels_hold():
    scores = Segmentation("abc").scores(torch.tensor([[3, 0, 1], [2, 0, 0], [0, 0, 0]]))
    assert scores == {"miou": 0.25, "pixel_accuracy": 0.5, "iou_a": 0.5, "iou_b": 0}


def test_sampled_pixels_line_up_and_do_not_depend_on_labels_or_batching():
    labels = torch.randint(0, 4, (6, 5, 7))
    logits = Segmentation("abcd").members(labels).float()
    large = labels.repeat_interleave(4, 1).repeat_interleave(4, 2)
    rows = Segmentation("abcd").rows
    features, picked, truth = rows(2 * logits, logits, large)
    assert picked.argmax(1).equal(truth) and features.equal(2 * picked)
    assert rows(logits, logits, torch.full_like(large, -1))[1].equal(picked)
    assert rows(logits[2:], logits[2:], large[2:], first=2)[1].equal(picked[2 * 16 :])


def views(window=(32, 48), **moves):
    augment = {"source": Augment(**moves), "target": Augment(**moves), "strong": Augment(invert=1, flip=True)}
    return PixelViews(FramePreprocess((32, 48), "unit", window), 3, augment)


@pytest.mark.parametrize("window", [(32, 48), (20, 16)])
def test_masks_move_with_their_images(window):
    images, masks = blocks(16, 32, 48, 0)
    torch.manual_seed(0)
    made = views(window, crop=0.6, flip=True, affine=0.2, shift=0.2)
    moved, labels = made.labelled(torch.from_numpy(images), torch.from_numpy(masks), "source")
    assert labels.shape == (16, *window)
    assert moved.argmax(1).eq(labels)[labels >= 0].float().mean() > 0.99
    assert labels.unique().tolist() == [-1, 0, 1, 2]  # what comes from outside the image is ignored


def test_a_window_is_an_exact_crop_from_anywhere_in_the_frame():
    masks = torch.arange(48, dtype=torch.uint8).expand(300, 32, 48)
    torch.manual_seed(0)
    images, labels = views((32, 40)).labelled(masks[..., None].expand(-1, -1, -1, 3), masks, "source")
    assert labels.diff().eq(1).all()
    assert labels[:, 0, 0].unique().tolist() == list(range(9))
    torch.testing.assert_close(images[:, 0] * 255, labels.float(), atol=1e-3, rtol=0)


def test_ignored_pixels_stay_ignored_and_a_pair_lines_up():
    images, masks = map(torch.from_numpy, blocks(8, 32, 48, 0))
    masks[:, :4] = IGNORED
    assert views().labelled(images, masks, "source")[1].equal(torch.where(masks == IGNORED, -1, masks.long()))
    weak, strong = views(crop=0.5, flip=True).pair(images, "target", "strong")
    torch.testing.assert_close(strong, 1 - weak)


@pytest.mark.parametrize("resident_bytes", [0, 2000, 2**20])
def test_masks_are_streamed_with_their_images(resident_bytes, monkeypatch):
    monkeypatch.setattr(streams, "RESIDENT_BYTES_ON_CPU", resident_bytes)
    source = Split.pool([masked(*blocks(7, 8, 12, seed)) for seed in (0, 1)]).subset(np.arange(2, 13))
    target = masked(*blocks(5, 8, 12, 2))
    data = DomainData(Domains(list("abc"), source, source, target, target), 4)
    for batch in Batches(data.streams, range(7), 4):
        assert set(batch) == {"source", "source_labels", "source_domain", "target", "target_index"}
        assert np.abs(batch["source"].numpy() - COLOURS[batch["source_labels"]].astype(int)).max() < 30


def test_changed_masks_change_the_fingerprint():
    images, masks = blocks(3, 8, 12, 0)
    first, second = masked(images, masks), masked(images, 2 - masks)
    assert first.fingerprint != second.fingerprint
    assert replace(first, masks=()).fingerprint == replace(second, masks=()).fingerprint
