import errno
import hashlib
import io
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from uda_lightning.data import download
from uda_lightning.data.download import Remote, extract, fetch, unpack
from uda_lightning.errors import UdaError

PAYLOAD = np.random.default_rng(0).bytes(50_000)
FAULTS = ["missing", "html", "half", "hangup", "stalled"]


class Mirror(BaseHTTPRequestHandler):
    """The first folder of the address says how to behave."""

    def do_GET(self):
        fault, body = self.path.split("/")[1], self.server.body
        self.server.asked.append(fault)
        if fault == "hangup":
            return
        if fault == "missing":
            return self.send_error(404)
        if fault == "html":
            body = b"<html>Please sign in</html>"
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault in ("half", "stalled") else body)
        if fault == "stalled":
            self.server.finished.wait()

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 1.0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.body, server.asked, server.finished = PAYLOAD, [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()


def remote(server, *faults, name="digits.bin"):
    mirrors = tuple(f"http://127.0.0.1:{server.server_port}/{fault}/" for fault in faults)
    return Remote(name, mirrors, hashlib.md5(server.body).hexdigest())


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return sorted(path.relative_to(folder).as_posix() for path in found)


def archive(name, members):
    buffer = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(buffer, "w") as zipped:
            for member in members:
                zipped.writestr(member, PAYLOAD)
    else:
        with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
            for member in members:
                info = tarfile.TarInfo(member)
                info.size = len(PAYLOAD)
                tar.addfile(info, io.BytesIO(PAYLOAD))
    return buffer.getvalue()


def test_each_fault_leads_to_the_next_mirror(server, tmp_path, capsys):
    assert fetch(remote(server, *FAULTS, "good", "unused"), tmp_path).read_bytes() == PAYLOAD
    assert server.asked == [*FAULTS, "good"]
    assert files(tmp_path) == ["digits.bin"]
    assert "Downloading digits.bin" in capsys.readouterr().err


def test_failure_leaves_nothing_and_says_what_to_put_where(server, tmp_path):
    wanted = remote(server, "missing", "html", "half")
    with pytest.raises(UdaError) as raised:
        fetch(wanted, tmp_path)
    for part in (*wanted.mirrors, "404", "wrong checksum", f"save it as {tmp_path / 'digits.bin'}"):
        assert part in str(raised.value)
    assert files(tmp_path) == []


def test_a_file_in_place_needs_no_network_and_no_checksum(server, tmp_path):
    (tmp_path / "digits.bin").write_text("re-encoded")
    assert fetch(remote(server, "good"), tmp_path).read_text() == "re-encoded"
    assert server.asked == []
    assert len(list(tmp_path.iterdir())) == 1


def test_simultaneous_runs_download_once_and_clear_a_killed_download(server, tmp_path):
    (tmp_path / ".digits.123.partial.bin").write_text("half")
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(fetch, [remote(server, "good")] * 3, [tmp_path] * 3))) == 1
    assert server.asked == ["good"]
    assert files(tmp_path) == ["digits.bin"]


def test_a_read_only_root_is_explained(server, tmp_path, monkeypatch):
    def refuse(*args, **kwargs):  # permission bits would not stop root
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(Path, "mkdir", refuse)
    with pytest.raises(UdaError, match=r"Read-only.*UDA_DATA_ROOT.*save it as .*digits\.bin"):
        fetch(remote(server, "good"), tmp_path / "root")
    assert server.asked == []


@pytest.mark.parametrize("name", ["set.zip", "set.tar.gz"])
class TestArchives:
    def test_are_unpacked_once_over_a_killed_attempt(self, server, tmp_path, name):
        server.body = archive(name, ["top/set/a", "top/set/b"])
        (tmp_path / f".{name}.partial/top/set/stale").mkdir(parents=True)
        folder = unpack(remote(server, "good", name=name), tmp_path, "top/set")
        assert sorted(path.name for path in folder.iterdir()) == ["a", "b"]
        (tmp_path / name).unlink()
        assert unpack(remote(server, "good", name=name), tmp_path, "top/set") == folder
        assert server.asked == ["good"]

    def test_cut_short_leave_no_folder(self, tmp_path, name):
        (tmp_path / name).write_bytes(archive(name, ["set/a", "set/b"])[:-20_000])
        with pytest.raises(UdaError, match=f"Cannot unpack .*{name}"):
            extract(tmp_path / name, "set")
        assert files(tmp_path) == [name]

    def test_write_nothing_outside_their_folder(self, tmp_path, name):
        (tmp_path / "root").mkdir()
        (tmp_path / "root" / name).write_bytes(archive(name, ["../../outside", str(tmp_path / "absolute")]))
        with pytest.raises(UdaError, match=name):
            extract(tmp_path / "root" / name, "set")
        assert files(tmp_path) == [f"root/{name}"]
