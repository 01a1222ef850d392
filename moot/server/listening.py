"""Listening on a port, until the process is told to stop."""

import errno
import gc
import signal
import socket
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from moot.errors import InputError
from moot.server.access import TOKEN, Tokens, is_loopback

_SECONDS_TO_FINISH = 10
_SECONDS_IDLE = 75
"""Longer than common clients and load balancers keep a connection, so that they close it first."""


def bind(host: str, port: int, tokens: Tokens) -> socket.socket:
    """Raises InputError."""
    if not tokens.agent and not is_loopback(host):
        raise InputError(
            f"Other machines could reach --host {host!r}, so it needs a token. "
            f"Set {TOKEN} to a long random text, or leave --host out."
        )
    if not 0 <= port <= 65535:
        raise InputError("--port must be from 0 to 65535.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use. Choose another with --port.") from None
        raise InputError(f"Cannot listen on {host!r}, port {port}: {error}.") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(app: ASGIApp, listener: socket.socket) -> None:
    """Ctrl-C or SIGTERM lets the requests in hand finish, and then it returns."""
    config = uvicorn.Config(
        app,
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_SECONDS_IDLE,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    # asyncio leaves this unset on a socket that it is given, and each answer then waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    gc.freeze()  # so that no request waits for a walk over all that has been imported
    gc.set_threshold(2_000, 2, 500)  # short collections, as a long one holds up every request
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
    signal.signal(signal.SIGTERM, earlier)
