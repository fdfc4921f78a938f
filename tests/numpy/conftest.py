"""Options and fixtures. RILL_LIBRARY is the path of librill.so."""

import zlib
from collections.abc import Callable, Iterator

import numpy as np
import pytest
from binding import Scope

MEMORY = 1 << 29  # so that a huge result is refused, and not attempted
counted = 0


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--sample", type=int, default=1, metavar="N", help="run one case in N")
    parser.addoption("--seed", type=int, default=0, help="of the cases and of the sample")
    parser.addoption("--dtypes", help="of the tests that have a dtype, keep these, as in int8,bool")


def seed_of(config: pytest.Config, *names: object) -> int:
    key = zlib.crc32(repr(names).encode())
    return int(np.random.SeedSequence([key, config.option.seed]).generate_state(1)[0])


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    def is_wanted(item: pytest.Item) -> bool:
        dtype = item.callspec.params.get("dtype") if hasattr(item, "callspec") else None
        if dtype and config.option.dtypes and dtype not in config.option.dtypes.split(","):
            return False
        return (
            "seeds" in item.fixturenames or seed_of(config, item.name) % config.option.sample == 0
        )

    items[:] = filter(is_wanted, items)


def pytest_terminal_summary(terminalreporter: object) -> None:
    terminalreporter.write_line(f"{counted} seeded cases")


@pytest.fixture(scope="session")
def shared_scope() -> Iterator[Scope]:
    np.seterr(all="ignore")
    yield (scope := Scope(memory=MEMORY))
    scope.close()


@pytest.fixture
def s(shared_scope: Scope) -> Scope:
    shared_scope.clear()
    return shared_scope


@pytest.fixture
def seeds(request: pytest.FixtureRequest, s: Scope) -> Callable:
    """Pairs each of a test's cases with a seed, and leaves out those that are not in the sample."""

    def each(cases: object) -> Iterator[tuple]:
        global counted
        before = counted
        for index, case in enumerate(cases):
            seed = seed_of(request.config, request.node.name, index)
            if seed % request.config.option.sample == 0:
                counted += 1
                s.clear()
                yield seed, case
        if counted == before:
            pytest.skip("not in the sample")

    return each
