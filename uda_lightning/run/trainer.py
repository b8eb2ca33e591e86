"""Lightning's Trainer, set up for the engine."""

import inspect
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from lightning import Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.plugins.environments import LightningEnvironment

from uda_lightning.engine.distributed import UnwrappedDDP
from uda_lightning.engine.precision import choose_precision
from uda_lightning.errors import UdaError, unknown
from uda_lightning.run.config import Config
from uda_lightning.run.launch import started_by_launcher

# Arguments that Lightning would reject or ignore under manual optimization, and what does their job.
REPLACED = {
    "gradient_clip_val": "optimizer.clip",
    "accumulate_grad_batches": "data.batch_size",
    "val_check_interval": "validations",
    "check_val_every_n_epoch": "validations",
    "max_epochs": "steps",
    "min_epochs": "steps",
    "min_steps": "steps",
    "limit_train_batches": "steps",
    "overfit_batches": "steps",
    "fast_dev_run": "steps",
    "logger": "logger",
    "default_root_dir": "out",
    "enable_checkpointing": "out",
    "sync_batchnorm": "data.batch_size",
}
IRRELEVANT_WARNINGS = (
    "`LightningModule.configure_optimizers`",
    "GPU available but",
    ".*LeafSpec",
    "Found .* module.* in eval mode",
    "The `srun` command",
    "The number of training batches",
    "Total length of",
)


def build_trainer(config: Config) -> tuple[Trainer, int]:
    """The Trainer, and how many processes it needs on this machine."""
    arguments = dict(config["trainer"])
    for key in arguments:
        if key in REPLACED:
            raise UdaError(f"trainer.{key} does not apply here. Use {REPLACED[key]}= instead.")
        if key not in inspect.signature(Trainer).parameters:
            raise unknown(
                "key", f"trainer.{key}", (f"trainer.{name}" for name in inspect.signature(Trainer).parameters)
            )
    if not str(arguments.pop("strategy", "auto")).startswith(("auto", "ddp")):
        raise UdaError("trainer.strategy can only be ddp, which trainer.devices above 1 selects by itself.")
    if started_by_launcher():
        local = int(
            os.environ.get("LOCAL_WORLD_SIZE") or int(os.environ["SLURM_NTASKS"]) // int(os.environ["SLURM_NNODES"])
        )
        total = int(os.environ.get("WORLD_SIZE") or os.environ["SLURM_NTASKS"])
        arguments |= {"num_nodes": total // local} | (
            {} if isinstance(arguments["devices"], list) else {"devices": local}
        )
    elif arguments.get("num_nodes", 1) > 1:
        raise UdaError("Start a run on several nodes with torchrun or srun, one process per device.")
    hardware = {key: arguments[key] for key in ("accelerator", "devices")}
    # A run with one process ignores the cluster that it may be in, such as a Slurm job of a sweep.
    plugins: list[Any] = [] if started_by_launcher() else [LightningEnvironment()]
    try:
        probe = Trainer(**hardware, logger=False, plugins=[LightningEnvironment()])
        device, processes = probe.strategy.root_device, probe.num_devices
        precision = choose_precision(arguments.pop("precision"), device)
        if precision == "16-mixed" and device.type == "cpu":
            # Asked by name, Lightning would silently use bf16.
            plugins.append(MixedPrecision("16-mixed", "cpu"))
        else:
            arguments["precision"] = precision
        arguments.setdefault("benchmark", not arguments.get("deterministic"))
        arguments.update(enable_progress_bar=False, enable_model_summary=False)
        trainer = Trainer(
            **arguments,
            strategy=UnwrappedDDP() if processes * arguments.get("num_nodes", 1) > 1 else "auto",
            plugins=plugins,
            max_steps=config["steps"],
            logger=False,
            enable_checkpointing=False,
            use_distributed_sampler=False,
        )
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise UdaError(f"Lightning refuses these trainer settings: {' '.join(str(error).split())}") from error
    return trainer, processes


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Hide start-up notes and advice that do not apply to the engine."""
    loggers = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
    levels = [logger.level for logger in loggers]
    with warnings.catch_warnings():
        for message in IRRELEVANT_WARNINGS:
            warnings.filterwarnings("ignore", message)
        for logger in loggers:
            logger.setLevel(logging.WARNING)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)


def hardware_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{device.type} ({torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads)"
