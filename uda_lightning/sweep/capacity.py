"""How many jobs this machine runs at once, and what each of them gets."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from uda_lightning.run.config import Config, regime

# A small network leaves a GPU idle while it starts, validates and reports, and the others fill those gaps.
SMALL_JOBS_PER_GPU = 4
GPU_BYTES_PER_SMALL_JOB = 4 * 2**30
BYTES_PER_SMALL_JOB, BYTES_PER_LARGE_JOB = 3 * 2**30, 8 * 2**30


@dataclass(frozen=True)
class Machine:
    cores: int
    memory: int
    gpus: Sequence[str] = ()  # as CUDA_VISIBLE_DEVICES names them
    gpu_memory: int = 0


def this_machine(configs: Sequence[Config]) -> Machine:
    from joblib import cpu_count  # it knows about containers' quotas

    cores, memory = cpu_count(), os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    wants_gpu = any(config["trainer"]["accelerator"] != "cpu" for config in configs)
    # Asking torch takes seconds, which a machine with no GPU driver is spared.
    if not (wants_gpu and any(map(shutil.which, ("nvidia-smi", "rocm-smi")))):
        return Machine(cores, memory)
    import torch

    count = torch.cuda.device_count()
    names = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count)))).split(",")[:count]
    return Machine(cores, memory, names, torch.cuda.get_device_properties(0).total_memory if count else 0)


def slots(machine: Machine, configs: Sequence[Config], jobs: int) -> list[dict[str, str]]:
    """The environment of each worker, for a sweep of `jobs` jobs like `configs`."""
    small = all(regime(config) in ("scratch", "frozen") for config in configs)
    wanted = [config["trainer"]["devices"] for config in configs]
    # Jobs that name their devices, or take all of them, are left to do so.
    counted = all(type(devices) is int and devices > 0 for devices in wanted)
    ranks = max(wanted) if counted else 1
    starts = range(0, len(machine.gpus) - ranks + 1, ranks) if counted else ()
    shares = [",".join(machine.gpus[start : start + ranks]) for start in starts]

    count = min(machine.cores, machine.memory // (BYTES_PER_SMALL_JOB if small else BYTES_PER_LARGE_JOB)) // ranks
    if machine.gpus:
        fitting = min(SMALL_JOBS_PER_GPU, machine.gpu_memory // GPU_BYTES_PER_SMALL_JOB)
        count = min(count, len(shares) * (max(1, fitting) if small and ranks == 1 else 1))
    count = min(configs[0]["sweep"]["jobs"] or max(1, count), jobs)
    threads = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", str(max(1, machine.cores // count)))}
    return [threads | ({"CUDA_VISIBLE_DEVICES": shares[n % len(shares)]} if shares else {}) for n in range(count)]
