"""Start one process per device on this machine, with the environment that torchrun would give them."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from uda_lightning.errors import Interrupted, UdaError

# How long the other ranks may go on once one has ended early. They may be waiting for it forever.
SECONDS_AFTER_A_FAILURE, SECONDS_AFTER_A_STOP = 5, 60
# A rank that saved and stopped exits with this plus the signal's number.
STOPPED = 128


def started_by_launcher() -> bool:
    """Whether this process is one rank among several that torchrun or srun started."""
    in_slurm_step = "SLURM_STEP_ID" in os.environ and os.environ.get("SLURM_NTASKS", "1") != "1"
    return "TORCHELASTIC_RUN_ID" in os.environ or in_slurm_step


def start_child(module: str, *arguments: str, env: Mapping[str, str], **streams: Any) -> subprocess.Popen[bytes]:
    """Run a module that can import all that this process can, such as a user's own method.

    Ctrl-C does not reach the child. It should stop when its input closes, which also happens if this process is killed.
    """
    env = {**os.environ, **env, "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)}
    command = [sys.executable, "-P", "-m", module, *arguments]
    return subprocess.Popen(command, env=env, stdin=subprocess.PIPE, start_new_session=True, **streams)


def ask_to_stop(child: subprocess.Popen[bytes]) -> None:
    assert child.stdin
    with suppress(BrokenPipeError):
        child.stdin.close()


def stop_when_asked() -> None:
    """The child's side of `ask_to_stop`."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def how_it_ended(status: int) -> str:
    if status == -signal.SIGKILL:
        return "was killed, perhaps for lack of memory"
    return f"died of {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"


def launch(folder: Path, processes: int) -> None:
    """Train a prepared run. Each rank reads the run's config.yaml, so all have the same configuration."""
    ranks: list[subprocess.Popen[bytes]] = []
    to_continue = f"To continue: uda-train resume={folder}"
    with meeting_place(processes) as shared:
        try:
            for rank in map(str, range(processes)):
                env = shared | {"RANK": rank, "LOCAL_RANK": rank}
                ranks.append(start_child("uda_lightning.run.rank", str(folder), env=env))
            culprit = _wait(ranks)
        except (KeyboardInterrupt, Interrupted) as stop:
            for child in ranks:
                ask_to_stop(child)
            _wait(ranks)
            raise Interrupted(f"Stopped. {to_continue}", getattr(stop, "signal", signal.SIGINT)) from None
        finally:
            for child in ranks:
                child.kill()
                child.wait()
                ask_to_stop(child)
    if culprit is None:
        return
    status = ranks[culprit].returncode
    if status > STOPPED:
        raise Interrupted(f"Stopped. {to_continue}", status - STOPPED)
    raise UdaError(f"Rank {culprit} {how_it_ended(status)}. {to_continue}")


@contextmanager
def meeting_place(processes: int) -> Iterator[dict[str, str]]:
    """Serve the store through which the ranks find each other, on loopback only, and yield their environment."""
    import torch

    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = torch.distributed.TCPStore(
        "127.0.0.1", port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach()
    )
    yield {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(store.port),
        "TORCHELASTIC_RUN_ID": "uda-lightning",
        "TORCHELASTIC_USE_AGENT_STORE": "True",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "GROUP_RANK": "0",
        "WORLD_SIZE": str(processes),
        "LOCAL_WORLD_SIZE": str(processes),
        "OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // processes)),
    }


def _wait(ranks: Sequence[subprocess.Popen[bytes]]) -> int | None:
    """Wait for the ranks, but not for long after one has ended badly. Returns the first that did."""
    culprit, deadline = None, float("inf")
    while time.monotonic() < deadline:
        statuses = [child.poll() for child in ranks]
        if culprit is None and any(statuses):
            # A rank that a signal killed is the cause of the others' errors.
            status, culprit = min((status, rank) for rank, status in enumerate(statuses) if status)
            grace = SECONDS_AFTER_A_STOP if status > STOPPED else SECONDS_AFTER_A_FAILURE
            deadline = time.monotonic() + grace
        if None not in statuses:
            break
        time.sleep(0.05)
    return culprit
