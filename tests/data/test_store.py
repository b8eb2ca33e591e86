import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from uda_lightning.data import store as stores
from uda_lightning.data.store import cached
from uda_lightning.errors import UdaError

ROWS = np.random.default_rng(0).integers(0, 256, (50, 8, 8, 3), np.uint8)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("UDA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(params=["mapped", "positional"])
def either_reading(request, monkeypatch):
    if request.param == "positional":
        monkeypatch.setattr(stores, "MAPPED_BYTES", 0)


def never():
    raise AssertionError("built again")


def partials(cache):
    return list(cache.rglob("*partial*"))


@pytest.mark.parametrize("rows", [ROWS, ROWS[:, :, 0, 0].astype(np.float16), np.arange(50), ROWS[..., 0] > 99])
def test_chunks_come_back_as_rows_without_a_second_build(either_reading, rows):
    cached("key", lambda: [rows[:7], rows[7:7], np.asfortranarray(rows[7:])])
    store = cached("key", never)
    assert (len(store), store.shape, store.dtype) == (50, rows.shape, rows.dtype)
    for index in ([49, 3, 4, 5, 5, 0], [], range(50)):
        np.testing.assert_array_equal(store.take(np.array(index, int)), rows[list(index)])
    with pytest.raises(IndexError):
        store.take(np.array([50]))


def test_a_store_may_be_empty():
    assert cached("no rows", lambda: [ROWS[:0]]).read().shape == (0, 8, 8, 3)
    assert len(cached("no chunks", list)) == 0


def test_the_key_follows_the_content():
    changed = ROWS.copy()
    changed[20, 1, 1, 1] ^= 1
    key = cached("a", lambda: [ROWS]).key
    assert cached("b", lambda: [ROWS[:9], ROWS[9:]]).key == key
    assert cached("c", lambda: [changed]).key != key
    assert cached("d", lambda: [ROWS.reshape(50, 4, 16, 3)]).key != key


def test_pickles_as_its_path():
    pickled = pickle.dumps(cached("key", lambda: [ROWS]))
    assert len(pickled) < ROWS.nbytes / 10
    np.testing.assert_array_equal(pickle.loads(pickled).read(), ROWS)


@pytest.mark.parametrize(
    "damage",
    [lambda raw: raw[:-1], lambda raw: b"", lambda raw: b"\xff" * 9 + raw[9:], lambda raw: raw[:-99] + bytes(99)],
    ids=["truncated", "empty", "header", "pixels"],
)
def test_a_damaged_file_is_rebuilt(damage):
    path = cached("key", lambda: [ROWS]).path
    path.write_bytes(damage(path.read_bytes()))
    np.testing.assert_array_equal(cached("key", lambda: [ROWS]).read(), ROWS)


def test_a_touched_file_is_kept():
    cached("key", lambda: [ROWS]).path.touch()
    np.testing.assert_array_equal(cached("key", never).read(), ROWS)


def test_rows_outlive_a_cleared_cache(either_reading, cache):
    store = cached("key", lambda: [ROWS])
    shutil.rmtree(cache)
    np.testing.assert_array_equal(store.read(), ROWS)


def test_a_failed_build_keeps_its_error_and_leaves_nothing(cache, tmp_path):
    def build():
        yield ROWS
        (tmp_path / "absent").read_bytes()

    with pytest.raises(FileNotFoundError):
        cached("key", build)
    with pytest.raises(ValueError, match="follows chunks"):
        cached("key", lambda: [ROWS, ROWS[:, :4]])
    assert not list(cache.rglob("*.bin"))


def test_simultaneous_runs_build_once_and_read_in_parallel(either_reading):
    builds, together = [], threading.Barrier(4)

    def build():
        builds.append(1)
        yield from ROWS[:, None]

    def run(seed):
        together.wait()
        store, index = cached("key", build), np.random.default_rng(seed).integers(0, 50, 500)
        return (store.take(index) == ROWS[index]).all()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(run, range(4)))
    assert len(builds) == 1


def test_a_killed_writer_is_cleaned_up_and_a_live_one_is_not(cache):
    script = (
        "import os, numpy; from uda_lightning.data.store import cached\n"
        "cached('killed', lambda: (os.kill(os.getpid(), 9) if last else numpy.zeros(9999) for last in (0, 1)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert len(partials(cache)) == 1

    def build():
        yield ROWS[:10]
        cached("inner", lambda: [ROWS])
        yield ROWS[10:]

    np.testing.assert_array_equal(cached("outer", build).read(), ROWS)
    assert not partials(cache)


def test_a_full_disk_is_explained(cache):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def build():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
        yield from [ROWS] * 9

    with pytest.raises(UdaError, match=r"Free some space.*UDA_CACHE_DIR"):
        try:
            cached("key", build)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(cache.rglob("*.bin"))


def test_an_unusable_cache_folder_is_explained(cache):
    cache.write_text("a file")
    with pytest.raises(UdaError, match="UDA_CACHE_DIR"):
        cached("key", lambda: [ROWS])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_streaming_a_large_store_does_not_grow_the_process(monkeypatch):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    monkeypatch.setattr(stores, "MAPPED_BYTES", 2**20)
    before = resident()
    store = cached("key", lambda: (np.ones((8, 2**17), np.uint8) for _ in range(64)))
    assert all(store.take(rows).all() for rows in np.random.default_rng(0).permutation(512).reshape(-1, 8))
    assert resident() - before < store.array.nbytes / 4
