import os

import pytest

# Tiny networks gain nothing from threads, and the suite runs one process per core.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep derived files out of the user's cache."""
    os.environ["UDA_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
