"""Serves the page to its owner alone, and keeps it from asking any other computer for anything."""

import os
import secrets
import signal
import socket
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send
lazy import streamlit

from crowdabm.errors import InputError
from crowdabm.ui.dashboard.draft import Draft
lazy from crowdabm.ui.dashboard import app, work

LOOPBACK = "127.0.0.1"
HEADERS = {
    # The browser itself then refuses any request that would leave this server.
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'wasm-unsafe-eval'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
}
REFUSAL = (
    "Open the whole address that `crowdabm dashboard` printed. It has a new token at each start, "
    "and your saved work is there."
)


def listen(port: int) -> socket.socket:
    """The socket is ours, so no setting of Streamlit's can move it."""
    if not 0 <= port <= 65_535:
        raise InputError(f"--port {port}: should be from 0 to 65535")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0).lower()
        raise InputError(f"port {port}: {reason}; choose another with --port") from None


def serve(listener: socket.socket, draft: Draft) -> None:
    """Until Ctrl-C."""
    # The user's settings are for other apps. Ours, in .streamlit/, overrule their files.
    for variable in [variable for variable in os.environ if variable.startswith("STREAMLIT_")]:
        del os.environ[variable]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that uploads are cleared away

    def page() -> None:
        draw(draft, Path(scratch))

    with TemporaryDirectory(prefix="crowdabm-") as scratch, suppress(KeyboardInterrupt):
        # The app finds our settings, so it comes before anything reads one.
        site = streamlit.App(page, routes=[Route("/alive", lambda _: Response(status_code=204))])
        draw = app.page  # imported now, so that the first visit need not wait
        token = secrets.token_hex(24)
        config = uvicorn.Config(
            guarded(site, token),
            interface="asgi3",
            lifespan="on",
            log_level="error",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        Thread(target=work.warm_up, args=[draft.scenario], daemon=True).start()
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/"
        print(f"The dashboard is at {address} (Ctrl-C stops it)", flush=True)
        uvicorn.Server(config).run([listener])


def guarded(app: ASGIApp, token: str) -> ASGIApp:
    """Puts the whole app under /token/, and turns all else away before Streamlit sees it.

    A cookie would not do: a browser hands it to every port, and so to other accounts' servers.
    The token is new at each start, since a tab left open tells it to whoever takes the port next.
    """
    mounted = Router([Mount(f"/{token}", app)])

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            await app(scope, receive, send)
        elif _is_owner(scope, token):
            await mounted(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse(REFUSAL, 403)(scope, receive, send)

    return handle


def _is_owner(scope: Scope, token: str) -> bool:
    """Any port will do, since an SSH tunnel may change it."""
    headers, given = Headers(scope=scope), scope["path"][1:].partition("/")[0]
    host = headers.get("host", "")
    return (
        secrets.compare_digest(given.encode(), token.encode())
        and host.rsplit(":", 1)[0] in (LOOPBACK, "localhost")
        and all(origin == f"http://{host}" for origin in headers.getlist("origin"))
    )
