"""Serves the page to this computer alone, and keeps it from asking any other for anything."""

import os
import socket
from contextlib import suppress
from threading import Thread

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crowdabm.errors import InputError
from crowdabm.scenario.schema import Scenario

LOOPBACK = "127.0.0.1"
POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'wasm-unsafe-eval'; frame-ancestors 'none'"
"""The browser itself then refuses any request that would leave this server."""


def listen(port: int) -> socket.socket:
    """The socket is ours, so no setting of Streamlit's can move it."""
    if not 0 <= port <= 65_535:
        raise InputError(f"--port {port}: should be from 0 to 65535")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0).lower()
        raise InputError(f"port {port}: {reason}; choose another with --port") from None


def serve(listener: socket.socket, scenario: Scenario, name: str) -> None:
    """Until Ctrl-C."""
    # The user's settings are for other apps. Ours, in .streamlit/, overrule their files.
    for variable in [variable for variable in os.environ if variable.startswith("STREAMLIT_")]:
        del os.environ[variable]

    import streamlit

    def page() -> None:
        app.page(scenario, name)

    site = streamlit.App(page)  # which finds our settings, so it comes before anything reads one

    from crowdabm.ui.dashboard import app, work

    config = uvicorn.Config(
        guarded(site),
        interface="asgi3",
        lifespan="on",
        log_level="error",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    Thread(target=work.warm_up, args=[scenario], daemon=True).start()
    address = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
    print(f"The dashboard is at {address} (Ctrl-C stops it)", flush=True)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def guarded(app: ASGIApp) -> ASGIApp:
    """Turns other sites away before Streamlit, which would look up our public IP to judge them."""

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = POLICY
            await send(message)

        if scope["type"] == "lifespan" or _is_own(Headers(scope=scope)):
            await app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse(f"Open the dashboard at {LOOPBACK}.", 403)(scope, receive, send)

    return handle


def _is_own(headers: Headers) -> bool:
    """Any port will do, since an SSH tunnel may change it."""
    host = headers.get("host", "")
    is_local = host.rsplit(":", 1)[0] in (LOOPBACK, "localhost")
    return is_local and all(origin == f"http://{host}" for origin in headers.getlist("origin"))
