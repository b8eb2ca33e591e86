"""Graph capture. These run only where there is a GPU."""

import pytest
import torch
from contract import CONFIGURED, overrides_for
from support import train_in_pieces, train_tiny, weights

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
# Plain SGD, since Adam turns rounding noise in a zero gradient into a full step.
ON_GPU = ("trainer.accelerator=cuda", "trainer.benchmark=false", "steps=30", "validations=4", "optimizer.name=sgd")


@pytest.fixture(autouse=True)
def repeatable_convolutions():
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        yield


@pytest.mark.parametrize("name", list(CONFIGURED))
def test_captured_steps_agree_with_eager_across_validations_stages_and_a_resume(name, tmp_path):
    settings = (*overrides_for(name), *ON_GPU)
    eager = train_tiny(tmp_path / "eager", *settings, "engine.capture=false")
    captured = train_in_pieces(tmp_path / "captured", [22], *settings)
    assert not eager.results["hardware"]["captured_stages"]
    torch.testing.assert_close(weights(captured), weights(eager), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("precision", ["bf16-mixed", "16-mixed"])
@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_mixed_precision_is_captured(precision, optimizer, tmp_path):
    settings = (
        "method=mcd",
        *ON_GPU,
        f"trainer.precision={precision}",
        f"optimizer.name={optimizer}",
        "optimizer.clip=1",
    )
    eager = train_tiny(tmp_path / "eager", *settings, "engine.capture=false")
    captured = train_tiny(tmp_path / "captured", *settings)
    assert captured.results["hardware"]["captured_stages"] == ["adapt"]
    torch.testing.assert_close(weights(captured), weights(eager), rtol=1e-3, atol=1e-4)
