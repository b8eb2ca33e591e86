"""Start one process per device, through torchrun."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from uda_lightning.errors import Interrupted, UdaError


def started_by_launcher() -> bool:
    """Whether this process is one rank among several that torchrun or srun started."""
    return "TORCHELASTIC_RUN_ID" in os.environ or ("SLURM_STEP_ID" in os.environ and os.environ["SLURM_NTASKS"] != "1")


def launch(folder: Path, processes: int) -> None:
    """Train a prepared run. Each rank reads the run's config.yaml, so all have the same configuration."""
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = [*torchrun, f"--nproc-per-node={processes}", "-m", "uda_lightning.cli.train", f"resume={folder}"]
    threads = {"OMP_NUM_THREADS": str(max(1, (os.cpu_count() or 1) // processes))}
    with subprocess.Popen(command, env={**threads, **os.environ, "UDA_LAUNCHED": "1"}, start_new_session=True) as ranks:
        try:
            ranks.wait()
        except (KeyboardInterrupt, Interrupted):
            ranks.send_signal(signal.SIGTERM)
            ranks.wait()
            raise
    if ranks.returncode:
        raise UdaError(f"A rank failed; its error is above. To continue from the last checkpoint: resume={folder}")
