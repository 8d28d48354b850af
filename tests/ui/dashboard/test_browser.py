"""The real command, in a real browser."""

import os
import re
import signal
import socket
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from shutil import which
from types import SimpleNamespace

import pytest

import crowdabm as ca
from crowdabm.results.files import read_csv

PATIENCE = 180
"""Seconds. Only a failure waits this long, or a first run that has kernels to compile."""
NAME = "<img src=x> **b** $x$ :red[c] =1+1, 工人"
MARKET = ca.Scenario.from_dict(
    {
        "rounds": 4,
        "task": {"per_round": 200},
        "crowd": {NAME: {"count": 12, "skill": [0.7, 0.9]}, "cheats": {"kind": "spammer"}},
        "requester": {"compare": []},
        "schedule": {"3": {"payment.max": 0.3}},
    }
)
PLUGIN = """
import sys
import crowdabm as ca

class Broken(ca.HonestWorker, kind="broken"):
    def decide(self, confidence):
        raise KeyError("*mine*")

def stay_at_home(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        print("asked for", event, arguments, file=sys.stderr)
        raise OSError("this test has no network")

sys.addaudithook(stay_at_home)
"""
"""A kind that fails, and a hook that records and stops any connection that the server opens."""


@pytest.fixture
def server(needs, tmp_path):
    """Started among Streamlit settings that would move it, report usage and fetch a theme."""
    needs("streamlit")
    (tmp_path / "plugin.py").write_text(PLUGIN)
    (tmp_path / "market.toml").write_text(MARKET.replace({"rounds": 9}).to_toml(), "utf-8")
    (tmp_path / ".streamlit").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as decoy:
        other = decoy.getsockname()[1]
        (tmp_path / ".streamlit/config.toml").write_text(
            f"browser.gatherUsageStats = true\nserver.port = {other}\nserver.baseUrlPath = 'x'\n"
            f"theme.font = 'Mine:http://127.0.0.1:{other}/font.css'"
        )
        environment = os.environ | {
            "PYTHONPATH": str(Path(ca.__file__).parents[1]),
            "STREAMLIT_SERVER_ADDRESS": "127.0.0.2",
            "STREAMLIT_THEME_BASE": f"http://127.0.0.1:{other}/theme.toml",
        }
        command = "-m crowdabm dashboard market.toml --port 0 --set rounds=4 --plugin plugin.py"
        with (tmp_path / "errors").open("w") as errors:
            process = subprocess.Popen(
                [sys.executable, *command.split()],
                cwd=tmp_path,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        with process:
            try:
                found = re.search(r"http://(127\.0\.0\.1:\d+)", process.stdout.readline())
                assert found, (tmp_path / "errors").read_text()
                yield SimpleNamespace(host=found[1], folder=tmp_path)
                process.send_signal(signal.SIGINT)
                assert process.wait(PATIENCE) == 0
                assert (tmp_path / "errors").read_text() == ""
            finally:
                process.kill()


@pytest.fixture
def page(needs, server):
    """Fails the test if the page asks for anything but its own server."""
    needs("playwright", program="chromium")
    from playwright.sync_api import expect, sync_playwright

    asked, blocked = [], []
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=which("chromium"), args=["--disable-gpu", offline]
        )
        page = browser.new_page(viewport={"width": 1400, "height": 1400})
        page.set_default_timeout(PATIENCE * 1000)
        expect.set_options(timeout=PATIENCE * 1000)
        page.context.on("request", lambda request: asked.append(request.url))
        page.on("websocket", lambda connection: asked.append(connection.url))
        page.on(
            "console", lambda line: "Security Policy" in line.text and blocked.append(line.text)
        )
        page.goto(f"http://{server.host}")
        yield page
        browser.close()
    assert any(url.startswith("ws:") for url in asked)
    own = rf"data:|(blob:)?(http|ws)://{server.host}/"
    assert [url for url in asked if not re.match(own, url)] + blocked == []


def test_it_answers_this_computer_alone(server):
    def status(path="/_stcore/health", **headers):
        connection = HTTPConnection(server.host, timeout=PATIENCE)
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            return response.status

    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
    }
    assert status() == status(Host="localhost:9000", Origin="http://localhost:9000") == 200
    assert status(Host="site.invalid") == status(Origin="http://site.invalid") == 403
    assert status("/_stcore/stream", Origin="http://site.invalid", **upgrade) == 403

    from crowdabm.ui.dashboard.server import listen

    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_a_visit(server, page):
    from playwright.sync_api import expect

    headline, alert = page.locator(".tiles .figure").first, page.get_by_role("alert")

    def settle():
        page.wait_for_selector("[data-test-script-state=notRunning]")

    def enter(label, text):
        settle()
        box = page.get_by_label(label, exact=True).and_(page.locator("input:visible"))
        box.fill(text)
        box.press("Enter")

    def click(role, name):
        settle()
        page.get_by_role(role, name=name, exact=True).click()

    def choose(label, option):
        click("combobox", label)
        page.get_by_role("option", name=option, exact=True).click()

    def download(name):
        with page.expect_download() as started:
            click("button", name)
        assert started.value.suggested_filename == name
        return started.value.path()

    def shows(result):
        expect(headline).to_have_text(f"{result.population['mean']['pc']:.4f}")
        expect(page.locator(".tiles")).to_contain_text(
            f"one crowd: {result.rounds['pc'].mean():.4f}"
        )

    # The file's market, with its odd name as text.
    shows(first := ca.run(MARKET, replicates=20))
    expect(page.locator(".heading")).to_contain_text(f"12 {NAME}")
    expect(page.get_by_role("cell", name=NAME, exact=True)).to_be_visible()
    plot = page.get_by_role("img", name="Correct classification")
    before = plot.get_attribute("src")
    assert plot.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0

    # Change T, and type a seed too long for a JavaScript number.
    enter("threshold", "0.3")
    shows(ca.run(MARKET.replace({"payment.threshold": 0.3}), replicates=20))
    expect(plot).not_to_have_attribute("src", before)
    enter("seed", str(2**60 + 1))
    seeded = MARKET.replace({"seed": 2**60 + 1})
    changed = seeded.replace({"payment.threshold": 0.3})
    shows(result := ca.run(changed, replicates=20))
    assert ca.Scenario.load(download("scenario.toml")) == changed
    assert read_csv(download("rounds.csv"), whole=["round", "tasks", "sheets"]).equals(
        result.rounds
    )

    # A bad value, and one that would take too long.
    enter("threshold", "1.5")
    expect(alert).to_have_text("payment.threshold: should be less than 1, not 1.5")
    expect(headline).to_be_hidden()
    click("button", "Undo")
    shows(result)
    enter("rounds", "1e6")
    expect(alert).to_contain_text("minutes or more")
    enter("rounds", "4")
    shows(result)

    # Compare with the file's T, which starts out pinned, then pin the new one.
    study = ca.sweep(seeded, {"payment.threshold": [0.5, 0.3]}, 10, jobs=1)
    click("radio", "Compare")
    expect(headline).to_have_text(f"{study.compare(None, 'pc')['difference'][0]:+.4f}")
    expect(page.get_by_role("img", name="pc, current minus pinned")).to_be_visible()
    click("button", "Pin")
    expect(page.get_by_text("These settings are pinned")).to_be_visible()

    # Sweep.
    click("radio", "Sweep")
    enter("Values", "0.5, 0.3")
    click("button", "Run sweep")
    expect(page.get_by_text("Paired differences from payment.threshold = 0.5")).to_be_visible()
    swept = read_csv(download("runs.csv"))
    assert swept["pc"].tolist() == study.runs.query("replicate < 5")["pc"].tolist()

    # Open a saved sweep and a saved result, and carry on from the result.
    first.save(server.folder / "outputs/first")
    ca.sweep(MARKET, {"task.gold": [1, 2]}, 2, jobs=1, out=server.folder / "outputs/gold")
    click("radio", "Open")
    choose("Saved result, sweep or scenario", "outputs/gold")
    expect(page.get_by_text("Paired differences from task.gold = 1")).to_be_visible()
    choose("Saved result, sweep or scenario", "outputs/first")
    shows(first)
    click("button", "Use its scenario")
    expect(page.get_by_role("heading", name="crowdabm: first")).to_be_visible()
    assert ca.Scenario.load(download("scenario.toml")) == MARKET

    # A plugin's kind is offered, and its fault is a message.
    page.get_by_text("Crowd", exact=True).click()
    choose("kind", "broken")
    expect(alert).to_have_text("KeyError: '*mine*'")
