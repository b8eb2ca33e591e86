"""The adversarial methods on the papers' own networks, and on frozen features."""

import pytest
from support import CONFIGS, TINY, weights

from uda_lightning import train

ANY_BACKBONE = [setting for setting in TINY if not setting.startswith("backbone")]
FROZEN = ["backbone=resnet18", "backbone.model=test_resnet", "backbone.pretrained=false", "backbone.frozen=true"]


def assert_trains(out, *overrides):
    run = train(*ANY_BACKBONE, "steps=4", "validations=1", *overrides, config_dirs=[CONFIGS], out=out)
    assert run.results["steps"] == 4
    assert all(value.isfinite().all() for value in weights(run).values())


@pytest.mark.parametrize(
    "name", ["dann_svhn_mnist", "dsn_synsigns_gtsrb", "deepjdot_svhn_mnist", "m_adda_usps_mnist", "stepwise_svhn_mnist"]
)
def test_paper_setup_trains(name, tmp_path):
    assert_trains(tmp_path, f"experiment=paper/{name}", "backbone.size=16", "data.batch_size=8")


@pytest.mark.parametrize("name", ["cdan", "deepjdot", "dsn", "m_adda", "mdd", "osbp", "stepwise"])
def test_trains_on_frozen_features(name, tmp_path):
    assert_trains(tmp_path, f"method={name}", *FROZEN, "backbone.size=32", f"data.open_set={name == 'osbp'}")
