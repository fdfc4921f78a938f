import functools

import pytest
from cases import CASES
from playing import play


@pytest.fixture(scope="session")
def played(tmp_path_factory):
    """A function of a GPU's name and a case's."""
    return functools.cache(lambda gpu, name: play(gpu, CASES[name], tmp_path_factory.mktemp(name)))
