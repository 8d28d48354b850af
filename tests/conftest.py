import signal
import sys

import pytest
from hypothesis import settings

from crowdabm.rules.registry import Registry
from crowdabm.ui.cli import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored


@pytest.fixture(autouse=True)
def _registries_are_restored():
    """A kind or rule that one test defines is unknown to the next."""
    import crowdabm.market.model  # noqa: F401

    before = {noun: dict(registry) for noun, registry in Registry.every.items()}
    yield
    for noun, registry in Registry.every.items():
        registry.entries.clear()
        registry.entries.update(before[noun])


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `crowdabm` in a scratch folder, and returns (status, output, errors)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["crowdabm", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code or 0, *capsys.readouterr())

    return run
