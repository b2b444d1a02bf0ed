import gc
import os
import signal

import pytest
from hypothesis import HealthCheck, settings
from needs import SHARED
from vocabulary import vocabulary_folder

pytest_plugins = ["browsing", "command_line", "talking"]

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
# A shell starts background jobs with Ctrl-C ignored, and the tests of Ctrl-C would inherit that and hang.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """Mark as `slow` the tests that use a real feed, a browser or Docker."""
    for item in items:
        if {"data", "browser"} & set(item.fixturenames) or "docker" in item.name.partition("[")[2]:
            item.add_marker("slow")


def pytest_collection_finish():
    """Keep the garbage collector from walking every imported library again and again."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """Tests never touch the user's cache, key or endpoint, and do not depend on the terminal's width."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GTFSBENCH_CACHE", str(root / "cache"))
        patch.setenv("GTFSBENCH_DATA", str(SHARED / "data" if SHARED.is_dir() else root / "data"))
        patch.setenv("TIKTOKEN_CACHE_DIR", vocabulary_folder(tmp_path_factory.mktemp("tiktoken")))
        patch.setenv("GTFSBENCH_MIRROR", "off")
        patch.setenv("GTFSBENCH_THREADS", "1")  # tests run side by side
        for name in ("GTFSBENCH_MODEL", "OPENAI_API_KEY", "OPENAI_BASE_URL", "COLUMNS"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real feeds and official sets."""
    if not SHARED.is_dir():
        pytest.skip("the real feeds and official sets are not in ../shared")
    return SHARED / "data"
