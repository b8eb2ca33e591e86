"""One run, from its configuration to its results."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from lightning import Callback, Trainer

from uda_lightning.data.module import DomainData
from uda_lightning.data.splits import Domains
from uda_lightning.data.supervision import reveal_labels
from uda_lightning.engine.checkpoints import Checkpoints
from uda_lightning.engine.monitor import Monitor
from uda_lightning.engine.pretraining import SharedPretraining
from uda_lightning.engine.progress import ProgressBar
from uda_lightning.errors import Interrupted, UdaError
from uda_lightning.run.build import build_backbone, build_method, check_combination, facts_of, read_domains
from uda_lightning.run.config import Config
from uda_lightning.run.finishing import Finishing
from uda_lightning.run.folder import Run
from uda_lightning.run.frozen import with_features
from uda_lightning.run.launch import launch, started_by_launcher
from uda_lightning.run.loggers import tracking
from uda_lightning.run.model import has_extractor
from uda_lightning.run.records import Records
from uda_lightning.run.trainer import build_trainer, hardware_name, quiet_lightning


@quiet_lightning()
def execute(
    run: Run, config: Config, datasets: Mapping[str, Any], callbacks: Sequence[Callback], started: float
) -> None:
    check_combination(config)
    trainer, processes = build_trainer(config)
    config["trainer"]["precision"] = trainer.precision
    backbone = build_backbone(config)
    images = domains = read_domains(config, backbone, datasets)
    if has_extractor(backbone, config):
        domains = with_features(images, backbone, config, trainer.strategy.root_device)
    method = build_method(config, backbone, facts_of(domains))
    if config["method"].get("start") and not config["resume"]:
        method.on_fit_start()  # refuses an unfit start before any folder is made
    supervised = None
    if method.shots:
        domains, supervised = reveal_labels(domains, method.shots, config["seed"])
    data = DomainData(domains, config["data"]["batch_size"], config["seed"], config["data"]["balance"], supervised)
    validate_every = -(-config["steps"] // config["validations"])
    monitor = Monitor(method, domains, config["data"]["metric"], config["select"], validate_every)

    with ExitStack() as stack:
        # Only now, so that bad input leaves no folder behind.
        if trainer.is_global_zero:
            stack.enter_context(run.locked())
            _register(run, config, domains)
        if processes > 1 and not started_by_launcher():
            if datasets or callbacks:
                raise UdaError(
                    "Datasets and callbacks cannot be sent to other processes. Start the script with torchrun."
                )
            stack.close()
            return launch(run.folder, processes)
        if trainer.is_global_zero:
            trainer.loggers = stack.enter_context(tracking(run, config))

        checkpoints = Checkpoints(run.checkpoint, monitor)
        if config["resume"] and run.checkpoint.exists():
            checkpoints.resume()
        sharing = _share_pretraining(trainer, config, monitor, domains)
        progress = [ProgressBar(monitor)] if config["trainer"].get("enable_progress_bar", True) else []
        records = Records(run, config, monitor, domains.source, domains.target)
        finishing = Finishing(run, config, monitor, domains, images, started)
        trainer.callbacks += [monitor, *sharing, records, *callbacks, checkpoints, *progress, finishing]  # type: ignore[attr-defined]
        trainer.fit(method, datamodule=data)
    if method.steps_done < config["steps"]:
        raise Interrupted(f"The time limit passed before any step. To continue: uda-train resume={run.folder}")


def _register(run: Run, config: Config, domains: Domains) -> None:
    """Record what is about to run, or check that a resumed run still has the same images."""
    fingerprints = {"source": domains.source.fingerprint, "target": domains.target.fingerprint}
    if not config["resume"]:
        run.require_unused()
    elif run.checkpoint.exists() and config["fingerprints"] != fingerprints:
        raise UdaError(f"The images have changed since {run.folder} began. Restore them, or start a new run.")
    config["fingerprints"] = fingerprints
    run.write_config(config | {"out": str(run.folder), "resume": None})


def _share_pretraining(trainer: Trainer, config: Config, monitor: Monitor, domains: Domains) -> list[Callback]:
    # Ranks on different machines could disagree about what the cache holds.
    if not (monitor.before_step and config["engine"]["reuse_pretraining"]) or trainer.world_size > 1:
        return []
    data, source = config["data"], domains.source
    conditions = (
        *(source.fingerprint, source.labels.tolist(), data["batch_size"], data["balance"], config["augment"]["source"]),
        *(config["trainer"], config["engine"], hardware_name(trainer.strategy.root_device)),
    )
    sharing = SharedPretraining(monitor, conditions)
    return [] if monitor.method.steps_done >= monitor.before_step or sharing.reuse() else [sharing]
