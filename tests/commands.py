"""Run our commands as a user would, and read what they leave."""

import json
import os
import shutil
import struct
import subprocess
import sys
import time
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
OWN = TESTS / "sweep" / "own"
TRAIN = [sys.executable, "-m", "uda_lightning.cli.train", "-cd", str(TESTS / "conf"), "-cd", str(OWN)]
# W&B never leaves this machine, and sends no reports of its own.
OFFLINE = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "WANDB_X_DISABLE_STATS": "true"}
PATIENCE = 600


def wandb_environment(folder):
    return OFFLINE | {f"WANDB_{name}_DIR": str(folder / "wandb-home") for name in ("CONFIG", "CACHE", "DATA")}


def start(command, cwd, **env):
    env = os.environ | wandb_environment(cwd) | {"PYTHONPATH": str(TESTS)} | env
    return subprocess.Popen(command, cwd=cwd, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def finish(process):
    """The exit status and the output."""
    try:
        output = process.communicate(timeout=PATIENCE)[0]
    finally:
        process.kill()
    return process.returncode, output


def at_gate(gate, count, alive=lambda: True):
    """Wait for `count` runs or ranks of `method=mishap` to reach their fifth step. Returns their process ids."""
    deadline = time.monotonic() + PATIENCE
    while len(arrived := sorted(gate.iterdir())) < count:
        assert alive() and time.monotonic() < deadline
        time.sleep(0.05)
    return [int(file.name.partition("-")[2]) for file in arrived]


def on_loopback_only(script):
    """A shell script in a network namespace of its own, for programs that would listen on every interface."""
    command = ["unshare", "--map-root-user", "--net", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*command, "ip link set lo up"], capture_output=True).returncode:
        pytest.skip("needs unshare, ip and user namespaces")
    return [*command, f"ip link set lo up; {script}"]


def offline_runs(folder):
    """What each offline W&B run under a folder recorded, oldest first."""
    return [_offline_run(file) for file in sorted(folder.rglob("run-*.wandb"))]


def _offline_run(file):
    def values(items):
        return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}

    records = list(_records(file))
    runs = [record.run for record in records if record.HasField("run")]
    return {
        "id": runs[0].run_id,
        "name": runs[0].display_name,
        "group": runs[0].run_group,
        "tags": list(runs[-1].tags),
        "config": values(runs[0].config.update),
        "axes": {record.metric.glob_name: record.metric.step_metric for record in records if record.metric.glob_name},
        "history": [values(record.history.item) for record in records if record.HasField("history")],
        "summary": {key: value for record in records for key, value in values(record.summary.update).items()},
        "artifacts": [record.artifact.type for record in records if record.HasField("artifact")],
        "exit": next((record.exit.exit_code for record in records if record.HasField("exit")), None),
        "images": [image.name for image in file.parent.glob("files/media/images/**/*.png")],
    }


def _records(file):
    """The file is a LevelDB log: a header, then records in pieces that never cross a 32 KiB boundary."""
    from wandb.proto.wandb_internal_pb2 import Record

    content, position, pending = file.read_bytes(), 7, b""
    while position + 7 <= len(content):
        if (left := -position % 32768) in range(1, 7):
            position += left
            continue
        _, size, kind = struct.unpack_from("<IHB", content, position)
        pending += content[position + 7 : position + 7 + size]
        position += 7 + size
        if kind in (1, 4):  # a whole record, or its last piece
            yield Record.FromString(pending)
            pending = b""
