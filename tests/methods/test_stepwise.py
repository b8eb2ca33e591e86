"""The easy/hard split of `stepwise`, its two-network model and its report."""

import pytest
import torch
from lightning import Callback
from PIL import Image
from support import bare_method, train_tiny

# Low enough for a barely trained network to have images on both sides.
SETTINGS = ("method=stepwise", "steps=36", "optimizer.lr=0.02", "method.thresholds=[0.6,0.3]", "method.retrain_rate=3")


class Keep(Callback):
    def on_train_start(self, trainer, method):
        self.method, self.domains = method, trainer.datamodule.domains


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    kept = Keep()
    run = train_tiny(tmp_path_factory.mktemp("stepwise"), *SETTINGS, "report=true", callbacks=[kept])
    method, target = kept.method.eval(), kept.domains.target
    images = method.views.plain(torch.from_numpy(target.take(torch.arange(len(target)).numpy())))
    with torch.no_grad():
        adda, retrained = method.adda_head(method.adda_encoder(images)), method.head(method.encoder(images))
        delivered = method(images)
    top = adda.softmax(1).sort(descending=True).values
    easy = (top[:, 0] > 0.6) & (top[:, 0] - top[:, 1] > 0.3)
    assert easy.any()
    assert not easy.all()
    assert not adda.argmax(1).equal(retrained.argmax(1))
    return run, easy, adda, retrained, delivered, torch.from_numpy(target.labels)


def test_an_easy_image_passes_both_thresholds():
    method, _ = bare_method("method=stepwise", "method.thresholds=[0.6,0.3]")
    probabilities = torch.tensor([[0.7, 0.2, 0.05, 0.05], [0.55, 0.15, 0.15, 0.15], [0.61, 0.37, 0.01, 0.01]])
    assert method.is_easy(probabilities.log()).tolist() == [True, False, False]


def test_adda_labels_the_easy_images_and_the_retrained_model_the_hard(trained):
    _, easy, adda, retrained, delivered, _ = trained
    torch.testing.assert_close(delivered[easy], adda[easy])
    torch.testing.assert_close(delivered[~easy], retrained[~easy])


def test_results_count_and_score_both_kinds(trained):
    run, easy, adda, _, delivered, labels = trained
    for name, members in (("easy", easy), ("hard", ~easy), ("all", easy | ~easy)):
        before, after = (float((one.argmax(1) == labels)[members].double().mean()) for one in (adda, delivered))
        expected = {"count": int(members.sum()), "accuracy_before": before, "accuracy_after": after}
        assert run.results["details"]["easy_hard"][name] == pytest.approx(expected)


def test_saves_both_galleries_and_a_tsne_of_each_stage(trained):
    for name in ("easy", "hard", "tsne_source", "tsne_adversarial", "tsne_retrain"):
        with Image.open(trained[0].folder / "images" / f"{name}.png") as image:
            assert len(image.getcolors(2**24)) > 10


def test_warns_when_nothing_is_easy(tmp_path):
    results = train_tiny(tmp_path, "method=stepwise", "method.thresholds=[1,1]").results
    assert results["details"]["easy_hard"]["easy"] == {"count": 0, "accuracy_before": None, "accuracy_after": None}
    assert any("No target image was easy" in warning for warning in results["warnings"])
