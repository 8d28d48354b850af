"""The real command, in a real browser."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from http.client import HTTPConnection
from io import StringIO
from pathlib import Path
from shutil import which

import pandas as pd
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
import pathlib, sys, threading
import crowdabm as ca

class Stuck(ca.HonestWorker, kind="stuck"):
    def decide(self, confidence):
        pathlib.Path("stuck").touch()
        threading.Event().wait()

class Broken(ca.HonestWorker, kind="broken"):
    def decide(self, confidence):
        raise KeyError("*mine*")

def stay_at_home(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        print("asked for", event, arguments, file=sys.stderr)
        raise OSError("this test has no network")

sys.addaudithook(stay_at_home)
"""
"""Kinds that hang and fail, and a hook that records and stops any connection by the server."""


class Server:
    """Started among Streamlit settings that would move it, report usage and fetch a theme."""

    def __init__(self, folder, decoy):
        self.folder, self.port, self.process = folder, 0, None
        (folder / "plugin.py").write_text(PLUGIN)
        (folder / "market.toml").write_text(MARKET.replace({"seed": 9}).to_toml(), "utf-8")
        for name in (".streamlit", "scratch"):
            (folder / name).mkdir()
        (folder / ".streamlit/config.toml").write_text(
            f"browser.gatherUsageStats = true\nserver.port = {decoy}\nserver.baseUrlPath = 'x'\n"
            f"theme.font = 'Mine:http://127.0.0.1:{decoy}/font.css'"
        )
        self.environment = os.environ | {
            "PYTHONPATH": str(Path(ca.__file__).parents[1]),
            "TMPDIR": str(folder / "scratch"),
            "STREAMLIT_SERVER_ADDRESS": "127.0.0.2",
            "STREAMLIT_THEME_BASE": f"http://127.0.0.1:{decoy}/theme.toml",
        }

    def start(self):
        command = f"dashboard market.toml --port {self.port} --set seed=1 --plugin plugin.py"
        with (self.folder / "errors").open("a") as errors:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "crowdabm", *command.split()],
                cwd=self.folder,
                env=self.environment,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        with self.process.stdout as printed:
            found = re.search(r"http://127\.0\.0\.1:(\d+)/(\w{48})/", printed.readline())
        assert found, (self.folder / "errors").read_text()
        self.address, self.port, self.token = found[0], int(found[1]), found[2]

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        assert self.process.wait(PATIENCE) == 0
        assert (self.folder / "errors").read_text() == ""
        assert not list(self.folder.glob("scratch/crowdabm-*"))


class Tab:
    """Types without Enter, and never waits for the page but to see what it expects."""

    def __init__(self, page):
        self.page, self.alert = page, page.get_by_role("alert")
        self.heading, self.report = (
            page.locator(".heading"),
            page.locator("iframe").first.content_frame.locator("body"),
        )

    def box(self, label):
        return self.page.get_by_role("textbox", name=label, exact=True)

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()

    def download(self, name):
        with self.page.expect_download() as started:
            self.click(name)
        assert started.value.suggested_filename == name
        return started.value.path()


@pytest.fixture
def server(needs, tmp_path):
    needs("streamlit")
    with socket.create_server(("127.0.0.1", 0)) as decoy, ExitStack() as after:
        server = Server(tmp_path, decoy.getsockname()[1])
        after.callback(lambda: server.process.kill())
        server.start()
        yield server
        server.stop()


@pytest.fixture
def expect(needs):
    needs("playwright", program="chromium")
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE * 1000)
    return expect


@pytest.fixture
def tab(expect, server):
    """Fails the test if the page asks for anything but its own server."""
    from playwright.sync_api import sync_playwright

    asked, blocked = [], []
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=which("chromium"), args=["--disable-gpu", offline]
        )
        page = browser.new_page(viewport={"width": 1400, "height": 1400})
        page.set_default_timeout(PATIENCE * 1000)
        page.context.on("request", lambda request: asked.append(request.url))
        page.on("websocket", lambda connection: asked.append(connection.url))
        page.on(
            "console", lambda line: "Security Policy" in line.text and blocked.append(line.text)
        )
        page.goto(server.address)
        yield Tab(page)
        browser.close()
    assert any(url.startswith("ws:") for url in asked)
    own = rf"data:|(blob:)?(http|ws)://127.0.0.1:{server.port}/"
    assert [url for url in asked if not re.match(own, url)] + blocked == []


def test_only_its_owner_gets_in(server):
    def status(path, method="GET", **headers):
        connection = HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)
        connection.request(method, path, headers=headers)
        with connection.getresponse() as response:
            assert not any(server.token in value for value in response.headers.values())
            return response.status

    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
    }
    home = f"/{server.token}"
    for wrong in ("", home[:-1], f"{home}0", "/%C3%A9"):
        for path in ("/", "/alive", "/_stcore/health", "/media/file"):
            assert status(wrong + path) == 403
        assert status(f"{wrong}/_stcore/upload_file/a/b", "PUT") == 403
        assert status(f"{wrong}/_stcore/stream", **upgrade) == 403
    assert status(f"{home}/_stcore/stream", **upgrade) == 101
    assert status(f"{home}/_stcore/stream", Origin="http://site.invalid", **upgrade) == 403
    assert status(f"{home}/", Host="localhost:9000", Origin="http://localhost:9000") == 200
    assert status(f"{home}/", Host="site.invalid") == 403
    written = (file.read_bytes() for file in server.folder.rglob("*") if file.is_file())
    assert not any(server.token.encode() in content for content in written)

    from crowdabm.ui.dashboard.server import listen

    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_what_is_typed_runs_and_is_kept(server, tab, expect):
    expect(tab.report.get_by_role("cell", name=NAME, exact=True).first).to_be_visible()
    expect(tab.report.get_by_role("img").first).not_to_have_js_property("naturalWidth", 0)

    # A decimal comma, and a seed too long for a JavaScript number, each with no Enter.
    tab.box("threshold (T)").fill("0,25")
    changed = MARKET.replace({"payment.threshold": 0.25})
    assert ca.Scenario.load(tab.download("scenario.toml")) == changed
    tab.box("seed").fill(str(2**60 + 1))
    rounds = read_csv(tab.download("rounds.csv"), whole=["round", "tasks", "sheets"])
    assert rounds.equals(ca.run(changed, 2**60 + 1).rounds)
    tab.box("seed").fill("1")
    tab.click("Pin")
    expect(tab.page.get_by_role("button", name="Pinned")).to_be_visible()

    # A bad value is marked, outlasts a reload, and is undone alone.
    tab.box("rounds").fill("1o")
    tab.click("scenario.toml")
    expect(tab.alert).to_have_text("rounds: should be a valid integer, not '1o'")
    tab.box("min").fill("0,03")
    tab.box("max").click()
    expect(tab.heading).to_contain_text("payment.min = 0.03")
    tab.page.reload()
    expect(tab.page.locator(".mark")).to_contain_text("'1o'")
    tab.click("Undo")
    expect(tab.box("rounds")).to_have_value("4")
    tab.click("Compare", "radio")
    study = ca.sweep(changed, {"payment.min": [changed.payment.min, 0.03]}, 10, jobs=1)
    assert read_csv(tab.download("runs.csv"))["pc"].tolist() == study.runs["pc"].tolist()

    # The tab says when its connection is lost, and carries on when that is back.
    lost = tab.page.get_by_role("heading", name="This tab has lost its dashboard")
    tab.page.context.set_offline(True)
    expect(lost).to_be_visible()
    with tab.page.expect_event("load"):
        tab.page.context.set_offline(False)
    expect(tab.box("min")).to_have_value("0.03")
    expect(tab.report).to_contain_text("against the pinned one")

    # After a restart it stays plainly dead, and the new address has the work and its history.
    server.stop(signal.SIGTERM)
    expect(lost).to_be_visible()
    server.start()
    with tab.page.expect_response(lambda reply: reply.url.endswith("/alive")) as asked:
        pass
    assert asked.value.status == 403
    expect(lost).to_be_visible()
    tab.page.goto(server.address)
    expect(tab.heading).to_contain_text("payment.threshold = 0.25, payment.min = 0.03")
    tab.click("Undo")
    expect(tab.page.get_by_role("button", name="Pinned")).to_be_visible()
    assert ca.Scenario.load(tab.download("scenario.toml")) == changed


def test_the_views(server, tab, expect):
    expect(tab.report).to_contain_text("The dashboard's Audit view finds what would stop it")
    expect(tab.report).not_to_contain_text("reported.toml")
    tab.click("Audit", "radio")
    expect(tab.report).to_contain_text(ca.audit(MARKET).verdict)

    tab.click("Sweep", "radio")
    tab.box("Values").fill("0,5; 0,3")
    tab.click("Run sweep")
    study = ca.sweep(MARKET, {"payment.threshold": [0.5, 0.3]}, 5, jobs=1)
    assert read_csv(tab.download("runs.csv"))["pc"].tolist() == study.runs["pc"].tolist()

    # A path is extended, and its saved report is shown with no script run.
    (folder := server.folder / "outputs/fit").mkdir(parents=True)
    (folder / "scenario.toml").write_text(MARKET.replace({"rounds": 3}).to_toml(), "utf-8")
    (folder / "report.html").write_text("<p>As saved<script>document.write(' and run')</script>")
    tab.click("Open", "radio")
    tab.box("Path").fill("outputs")
    tab.box("Path").press("Enter")
    expect(tab.alert).to_contain_text("holds no result")
    tab.box("Path").press_sequentially("/fit\n")
    expect(tab.report).to_have_text("As saved")
    tab.click("Use its scenario")
    expect(tab.heading).to_contain_text("rounds = 3")

    # A log whose column needs naming, from labels to the next batch and a market.
    market = ca.Scenario().replace({"rounds": 1, "task.per_round": 150, "task.workers": 7})
    ca.export_log(market.replace({"task.classes": 2, "task.gold": 0}), server.folder)
    answers = pd.read_csv(server.folder / "answers.csv")[["task", "worker", "label"]]
    answers.rename(columns={"label": "x"}).assign(y=1).to_csv(
        log := server.folder / "my log.csv", index=False
    )
    tab.click("Log", "radio")
    uploaders = tab.page.locator("input[type=file]")
    expect(uploaders).to_have_count(3)
    uploaders.first.set_input_files(log)
    expect(tab.alert).to_contain_text(re.compile(r"^\s*my log.csv: .*--column"))
    tab.box("Options for reading").fill("--column label=x")
    tab.box("Options for reading").press("Enter")
    labels = pd.read_csv(tab.download("labels.csv"))
    assert labels["label"].equals(pd.read_csv(StringIO(ca.fuse(answers).to_csv()))["label"])
    tab.click("Next batch", "radio")
    tab.box("Tasks").fill("12")
    batch = pd.read_csv(tab.download("batch.csv"))
    assert batch["task"].tolist() == ca.next_tasks(answers, 12)["task"].tolist()
    uploaders.last.set_input_files(server.folder / "truth.csv")
    expect(uploaders).to_have_count(1)
    tab.click("Answers to buy", "radio")
    expect(tab.report).to_contain_text("get 90% of tasks right")
    fitted = ca.Scenario.load(tab.download("fitted.toml"))
    tab.click("Put its market in the sidebar")
    expect(tab.report).to_contain_text("This run simulates")
    assert ca.Scenario.load(tab.download("scenario.toml")) == fitted

    # A plugin's kind is offered, and its fault is a message.
    tab.page.get_by_text("Crowd", exact=True).click()
    tab.box("add a group").fill("mine")
    tab.box("add a group").press("Enter")
    tab.page.get_by_text("broken", exact=True).click()
    expect(tab.alert).to_have_text("KeyError: '*mine*'")


def test_a_run_that_hangs_holds_up_neither_the_page_nor_its_end(server, tab, expect):
    expect(tab.heading).to_be_visible()
    (server.folder / "market.toml").write_text("crowd.mine.kind = 'stuck'")
    tab.page.reload()
    deadline = time.monotonic() + PATIENCE
    while not (server.folder / "stuck").exists():
        assert time.monotonic() < deadline
        tab.page.wait_for_timeout(100)
    tab.box("rounds").fill("7")
    assert "rounds = 7" in tab.download("scenario.toml").read_text("utf-8")
    server.stop()
