"""Serves /health, /ready and /metrics, and nothing else.

It has threads of its own, so that a long batch on the agents' loop cannot fail a probe.
"""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from driftrecall.errors import InputError


@contextmanager
def web_server(
    host: str, port: int, registry: CollectorRegistry, hindrance: Callable[[], str | None]
) -> Iterator[None]:
    """`hindrance` says why the worker is not ready, or None."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._reply(HTTPStatus.OK, generate_latest(registry), CONTENT_TYPE_LATEST)
            elif path == "/ready" and (why := hindrance()):
                self._reply(HTTPStatus.SERVICE_UNAVAILABLE, f"{why}\n".encode())
            elif path in ("/health", "/ready"):
                self._reply(HTTPStatus.OK, b"ok\n")
            else:
                self._reply(HTTPStatus.NOT_FOUND, b"not found\n")

        def _reply(self, status: HTTPStatus, body: bytes, kind: str = "text/plain") -> None:
            self.send_response_only(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        server = Server((host, port), Handler)
    except OSError as error:
        raise InputError(f"cannot serve on {host}, port {port}: {error.strerror}") from error
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
