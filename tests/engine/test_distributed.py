import sys
from pathlib import Path

import pytest
import torch
from commands import finish, start
from contract import CONFIGURED
from lightning import Trainer
from support import CONFIGS, TINY, assert_same, weights

from uda_lightning import Run
from uda_lightning.data.module import DomainData
from uda_lightning.engine.distributed import UnwrappedDDP
from uda_lightning.run.build import build_backbone, build_method, facts_of, read_domains
from uda_lightning.run.config import compose
from uda_lightning.run.launch import meeting_place


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder, script = tmp_path_factory.mktemp("ranks"), Path(__file__).with_name("ranks.py")
    with meeting_place(2) as shared:
        ranks = [start([sys.executable, script, folder], folder, **shared, RANK=n, LOCAL_RANK=n) for n in "01"]
        ended = [finish(process) for process in ranks]
    assert [status for status, _ in ended] == [0, 0], ended[0][1]
    return folder


@pytest.mark.parametrize("name", list(CONFIGURED))
def test_two_ranks_end_with_equal_parameters_and_buffers(name, out):
    assert Run(out / name).results["hardware"]["ranks"] == 2
    assert_same(torch.load(out / f"{name}.0.pt"), torch.load(out / f"{name}.1.pt"))


def test_two_ranks_resume_bit_for_bit(out):
    assert_same(weights(Run(out / "resumed")), weights(Run(out / "adda")))


def test_a_batch_statistic_has_the_gradient_of_the_whole_batch(out):
    weight = torch.ones(3, requires_grad=True)
    (torch.arange(12.0).view(4, 3) * weight).var(0).sum().backward()
    torch.testing.assert_close(torch.load(out / "gradient.1.pt"), weight.grad)


def test_a_method_trains_in_a_plain_trainer_with_spawned_ranks(monkeypatch):
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    config = compose([*TINY, "method=dann"], [CONFIGS])
    backbone = build_backbone(config)
    domains = read_domains(config, backbone, {})
    method = build_method(config, backbone, facts_of(domains))
    before = method.head[2].weight.clone()
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = Trainer(accelerator="cpu", devices=2, strategy=UnwrappedDDP(start_method="spawn"), max_steps=12, **quiet)
    trainer.fit(method, DomainData(domains, 8))
    assert not method.head[2].weight.equal(before)
