"""The local AWS over HTTP, on loopback and in real time."""

from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread
from typing import Self

from cfn_settle_tools.local_aws.wire import Response, decode
from cfn_settle_tools.local_aws.world import LocalAws

Route = Callable[[str, str, dict[str, str], bytes], Response | None]


class Server(ThreadingHTTPServer):
    """`route` sees each request first, as method, path, headers and body, and may answer it.

    Hold `lock` to touch the model from outside.
    """

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, aws: LocalAws, route: Route = lambda *_: None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.aws = aws
        self.route = route
        self.lock = Lock()
        self.url = f"http://127.0.0.1:{self.server_address[1]}"

    def __enter__(self) -> Self:
        Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        # A client that exits drops the connections that it was keeping alive.
        with suppress(ConnectionResetError, BrokenPipeError):
            super().handle()

    def _answer(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = int(headers.get("content-length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionResetError("The client was killed in the middle of its request.")
        response = self.server.route(self.command, self.path, headers, body)
        if response is None:
            with self.server.lock:
                response = self.server.aws.respond(decode(self.path, headers, body))
        self.send_response(response.status)
        for name, value in (response.headers | {"content-length": str(len(response.body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.body)

    do_GET = do_POST = do_PUT = do_DELETE = _answer

    def log_message(self, format: str, *args: object) -> None:
        """The model keeps its own record of calls."""
