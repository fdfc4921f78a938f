import zlib

import graphs
import numpy as np
import pytest
from binding import Scope


def pytest_addoption(parser):
    parser.addoption("--sample", type=int, default=1, help="run one test in this many")
    parser.addoption("--zoo", default="zoo", help="the folder in which real models are kept")


def pytest_collection_modifyitems(config, items):
    every = config.getoption("sample")
    items[:] = [item for item in items if zlib.crc32(item.name.encode()) % every == 0]


@pytest.fixture(scope="session")
def scope():
    """On the device that RILL_DEVICE names."""
    it = Scope()
    yield it
    it.close()


@pytest.fixture(autouse=True)
def seeded(request):
    graphs.random = np.random.default_rng(zlib.crc32(request.node.name.encode()))
