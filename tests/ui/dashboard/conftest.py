import os
from importlib.util import find_spec
from shutil import which

import pytest


@pytest.fixture(scope="session")
def needs():
    """Skips a test that lacks a module or program. In CI it fails instead."""

    def check(module, program=None):
        if not find_spec(module) or (program and not which(program)):
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop(f"needs {' and '.join(filter(None, [module, program]))}")

    return check
