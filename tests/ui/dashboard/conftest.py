import os
from importlib.util import find_spec
from shutil import which

import pytest


@pytest.fixture(scope="session")
def needs():
    """Skips a test that lacks a module or program. In CI it fails instead."""

    def check(*names):
        if missing := [name for name in names if not (which(name) or find_spec(name))]:
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop(f"needs {' and '.join(missing)}")

    return check
