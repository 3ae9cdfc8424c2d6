import gc
import sys
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("tests.support")
gc.set_threshold(50_000)  # at the usual 700, searching for garbage is a good part of every import and test


def pytest_configure(config):
    """Start one fork server for the whole run."""
    from tests.support import forked

    if hasattr(config, "workerinput"):
        forked.address = config.workerinput["fork_server"]
    elif sys.platform == "linux":
        stack = ExitStack()
        config.add_cleanup(stack.close)
        forked.address = stack.enter_context(forked.fork_server())


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    from tests.support import forked

    node.workerinput["fork_server"] = forked.address


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks everything that was imported


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture
def home(tmp_path):
    from tests.support.home import Home

    return Home(tmp_path)
