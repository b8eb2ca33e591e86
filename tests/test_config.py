"""Composing configurations, and the messages for mistakes."""

import pytest
from support import CONFIGS, train_tiny

from uda_lightning import train
from uda_lightning.errors import InvalidCombination, UdaError
from uda_lightning.run.api import configure
from uda_lightning.run.build import build_backbone, check_combination
from uda_lightning.run.config import choices, compose


@pytest.mark.parametrize("name", choices("experiment"))
def test_every_experiment_is_a_valid_combination(name):
    config = compose([f"experiment={name}"])
    check_combination(config)
    assert config["experiment"] == name and min(build_backbone(config).input_size) >= 16


def test_the_recipe_follows_the_backbone_and_overrides_win():
    scratch, tuned, frozen = (
        compose(["method=dann", *extra]) for extra in ([], ["data=office31"], ["data=office31", "backbone.frozen=true"])
    )
    assert [config["optimizer"]["name"] for config in (scratch, tuned, frozen)] == ["adam", "sgd", "adam"]
    assert (scratch["method"]["batch_norm"], tuned["method"]["batch_norm"]) == ("separate", "joint")
    assert compose(["method=dann", "data=office31", "optimizer.lr=0.5", "trainer.max_steps=9"])["steps"] == 9


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("method=MCD", "Unknown method 'MCD'. Did you mean 'mcd'?"),
        ("data=svhn2mnist", "Did you mean 'svhn_mnist'?"),
        ("experiment=mcd_svhn_mnist", "Did you mean 'paper/mcd_svhn_mnist'?"),
        ("methd=dann", "Did you mean 'method'?"),
        ("optimizer.lrr=1", "Did you mean 'optimizer.lr'?"),
        ("+method.wieght=1", "Did you mean 'method.weight'?"),
        ("trainer.devics=1", "Did you mean 'trainer.devices'?"),
        ("trainer.precision=bf17", "Unknown trainer.precision"),
        ("trainer.gradient_clip_val=1", "Use optimizer.clip="),
        ("optimizer.lr=fast", "optimizer.lr must be a number"),
        ("steps=0", "steps must be a whole number of at least 1"),
        ("seed=0,1", "add -m"),
        ("dann", "not of the form key=value"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_folder(override, message, tmp_path):
    with pytest.raises(UdaError) as error:
        train_tiny(tmp_path / "run", *([] if override.startswith("method=") else ["method=dann"]), override)
    assert message in str(error.value) and "\n" not in str(error.value)
    assert not (tmp_path / "run").exists()


def test_an_impossible_combination_is_refused_before_any_data_is_read(tmp_path, monkeypatch):
    monkeypatch.setenv("UDA_DATA_ROOT", str(tmp_path / "nothing"))
    with pytest.raises(InvalidCombination, match=r"These can: .*dann"):
        train(method="coral", data="gta5_cityscapes", out=tmp_path / "run")


@pytest.mark.parametrize("name", ["résumé (1)", "a=b,c", "2024", "${oc.env:HOME}", "it's", "日本語 [x]"])
def test_paths_need_no_quoting(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert str(configure(["method=dann", f"out={name}"])[0].folder) == name


def test_a_users_own_method_needs_one_class_and_one_config(tmp_path, monkeypatch):
    (tmp_path / "method").mkdir()
    (tmp_path / "method" / "mine.yaml").write_text("_target_: my_method.Mine\nweight: 0.5\n")
    (tmp_path / "my_method.py").write_text("""
from uda_lightning import Method
from uda_lightning.losses.entropy import entropy

class Mine(Method):
    def __init__(self, setup, weight):
        super().__init__(setup)
        self.weight = weight

    def adapt(self, batch):
        source, target = self.passes(batch)
        loss = self.task.loss(source.logits, batch.labels) + self.weight * entropy(target.logits).mean()
        self.update(loss, "encoder", "head")
        return {"mine": loss}
""")
    monkeypatch.syspath_prepend(tmp_path)
    run = train(method="mine", data="toy", steps=4, report=False, config_dirs=[CONFIGS, tmp_path], out=tmp_path / "run")
    assert run.results["method"] == "mine" and run.metrics[-1]["loss/mine"] > 0
