"""The control server. Its threads read and write JSON, and hand the work to the loop."""

import asyncio
import json
import logging
import re
import sqlite3
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any
from urllib.parse import parse_qsl

from accounts.mtproto.sandbox.control.fields import ControlError, as_number
from accounts.mtproto.sandbox.control.routes import ROUTES, Answer, Listing
from accounts.mtproto.sandbox.world.records import Json
from accounts.mtproto.sandbox.world.state import World

log = logging.getLogger(__name__)

BODY_LIMIT = 32 * 1024 * 1024
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_ROWS_PER_WRITE = 2000


class ControlServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(
        self, address: tuple[str, int], world: World, loop: asyncio.AbstractEventLoop
    ) -> None:
        super().__init__(address, _Handler)
        self.world = world
        self._loop = loop

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own asks DNS for the machine's name

    def run(self, answer: Answer, fields: Json) -> Json | Listing:
        async def on_loop() -> Json | Listing:
            try:
                return answer(self.world, fields)
            finally:
                self.world.flush()

        return asyncio.run_coroutine_threadsafe(on_loop(), self._loop).result()


class _Handler(BaseHTTPRequestHandler):
    server: ControlServer
    timeout = 60
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        status = 200
        try:
            result = self._result()
        except ControlError as error:
            status, result = error.status, {"detail": str(error)}
        except Exception:
            log.exception("Failed to answer %s", self.requestline)
            status, result = 500, {"detail": "the sandbox failed; its log says why"}
        with suppress(ConnectionError):
            self._respond(status, result)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _result(self) -> Json | Listing:
        body = self._body()
        # There is no password, so a page open in the operator's browser must not get through.
        if "Origin" in self.headers or not _LOOPBACK.fullmatch(self.headers.get("Host", "")):
            raise ControlError("the sandbox takes requests from local programs only", 403)
        path, _, query = self.path.partition("?")
        if isinstance(body, dict):
            body |= {name: as_number(value) for name, value in parse_qsl(query)}
        for route in ROUTES:
            if match := route.path.fullmatch(f"{self.command} {path}"):
                ids = {name: int(digits) for name, digits in match.groupdict().items()}
                return self.server.run(route.answer, route.check(body, "") | ids)
        raise ControlError(f"there is no route {self.command} {path}", 404)

    def _body(self) -> Any:
        length = as_number(self.headers.get("Content-Length", "0"))
        if isinstance(length, str) or length < 0 or "Transfer-Encoding" in self.headers:
            raise ControlError("send the body with its Content-Length", 411)
        if length > BODY_LIMIT:
            raise ControlError(f"the body is over the limit of {BODY_LIMIT} bytes", 413)
        try:
            return json.loads(self.rfile.read(length) or "{}")
        except (ValueError, RecursionError) as error:
            raise ControlError(f"the body is not JSON: {error}") from None

    def _respond(self, status: int, result: Json | Listing) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if isinstance(result, Listing):
            self.end_headers()
            self._stream(result)
            return
        body = json.dumps(result).encode()
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _stream(self, listing: Listing) -> None:
        with closing(sqlite3.connect(self.server.world.store.path)) as db:
            cursor, separator = db.execute(listing.query, listing.values), ""
            self.wfile.write(f'{{"{listing.name}": ['.encode())
            while rows := cursor.fetchmany(_ROWS_PER_WRITE):
                self.wfile.write((separator + ",".join(row for (row,) in rows)).encode())
                separator = ","
            self.wfile.write(b"]}")

    def log_message(self, format: str, *args: Any) -> None:
        log.debug(format, *args)
