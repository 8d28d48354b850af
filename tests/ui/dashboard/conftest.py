import os
from importlib.util import find_spec
from shutil import which

import pytest

from crowdabm.ui.dashboard.draft import Draft


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state/crowdabm"


@pytest.fixture(scope="session")
def needs():
    """Skips a test that lacks a module or program. In CI it fails instead."""

    def check(module, program=None):
        if not find_spec(module) or (program and not which(program)):
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop(f"needs {' and '.join(filter(None, [module, program]))}")

    return check


@pytest.fixture
def start(tmp_path):
    """Starts on market.toml, which is first written if a scenario is given. The last one stops."""
    started = []

    def start(scenario=None, changes=None):
        if scenario:
            (tmp_path / "market.toml").write_text(scenario.to_toml(), "utf-8")
        while started:
            started.pop().store.lock.release()
        started.append(Draft(tmp_path / "market.toml", changes or {}))
        return started[0]

    return start
