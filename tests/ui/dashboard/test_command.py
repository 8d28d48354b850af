import socket
from importlib import metadata
from pathlib import Path

import pytest


def is_one_line(outcome, *words):
    status, _, errors = outcome
    return status == 2 and errors.count("\n") == 1 and all(word in errors for word in words)


@pytest.mark.parametrize("installed", [None, "1.19.0", "1.7.0"])
def test_a_missing_or_old_streamlit_is_named(command, monkeypatch, installed):
    def version(name):
        if not installed:
            raise metadata.PackageNotFoundError(name)
        return installed

    monkeypatch.setattr(metadata, "version", version)
    assert is_one_line(command("dashboard"), ".[dashboard]")


def test_a_bad_file_or_change_is_named(command, needs):
    needs("streamlit")
    Path("bad.toml").write_text("[payment]\nthreshold = 2")
    assert is_one_line(command("dashboard", "bad.toml"), "bad.toml", "payment.threshold")
    assert is_one_line(command("dashboard", "absent.toml"), "absent.toml")
    assert is_one_line(command("dashboard", "--set", "task.golf=1"), "task.gold")


def test_a_bad_port_is_named(command, needs):
    needs("streamlit")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert is_one_line(command("dashboard", "--port", port), f"port {port}", "in use")
    assert is_one_line(command("dashboard", "--port", 70_000), "65535")
