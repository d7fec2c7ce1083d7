from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import svmqp

_common = {"derandomize": True, "deadline": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=20, **_common)
settings.register_profile("long", max_examples=500, **_common)
settings.load_profile("quick")  # pytest --hypothesis-profile=long overrides it


def pytest_addoption(parser):
    parser.addoption("--data", help="the folder of public data sets, for the tests that use them")
    parser.addoption("--site", help="the built site, for the tests that load it in Chromium")


def pytest_itemcollected(item):
    """A docstring's example gets pasted, so it has none of its module's names."""
    if isinstance(item, pytest.DoctestItem):
        item.dtest.globs = {"__name__": "__main__", "svmqp": svmqp}


@pytest.fixture(scope="session")
def data_folder(request):
    folder = request.config.getoption("--data")
    if folder is None:
        pytest.skip("needs the public data sets: pass --data=FOLDER")
    return Path(folder)
