"""HTTP to an address that a customer chose: public hosts only, bounded in time and size.

A name is resolved once and the connection goes to the very address that was checked, so a name
that changes its answer gains nothing.
"""

import io
import ipaddress
import socket
import ssl
import threading
import time
import zlib
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

from django.conf import settings
from django.utils.translation import gettext as _
from requests_hardened.ip_filter import EXTRA_BLOCKED_NET_RANGES  # type: ignore[import-untyped]

from accounts.workspaces.errors import Refusal

MAX_URL_LENGTH = 2000
MAX_REDIRECTS = 5

_REDIRECTS = (301, 302, 303, 307, 308)
_PORTS = {"http": 80, "https": 443}


class Unreachable(Refusal):
    """No answer was had. `code` and `detail` say why."""


@dataclass(frozen=True)
class Answer:
    url: str
    status: int
    #: Names are in lower case.
    headers: Mapping[str, str]
    body: bytes
    #: The body went on past the limit.
    cut: bool


@dataclass(frozen=True)
class _Target:
    secure: bool
    host: str
    port: int
    path: str


def check_url(url: str, *, field: str = "url") -> None:
    """For the moment of saving: refuses what can be seen to be wrong without a look-up."""
    try:
        host = _parse(url).host
        if host.rstrip(".").rpartition(".")[2] == "localhost":
            _require_allowed(host, ["127.0.0.1"])
        elif literal := _literal_address(host):
            _require_allowed(host, [literal])
    except Unreachable as error:
        raise Refusal(error.detail, code=error.code, field=field) from None


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    ip = getattr(ip, "ipv4_mapped", None) or ip
    special = ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False)
    return ip.is_global and not special and not any(ip in net for net in EXTRA_BLOCKED_NET_RANGES)


def resolve(host: str, port: int) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]


def get(
    url: str, *, seconds: float, max_bytes: int, headers: Mapping[str, str] | None = None
) -> Answer:
    """Follows redirects, each checked anew. Any status is an answer; too long a body is not."""
    deadline = time.monotonic() + seconds
    for _hop in range(MAX_REDIRECTS + 1):
        with closing(Line(url)) as line:
            answer = line.request(
                "GET", headers or {}, seconds=deadline - time.monotonic(), max_bytes=max_bytes
            )
        if answer.status not in _REDIRECTS or "location" not in answer.headers:
            return _whole(answer, max_bytes)
        url = _follow(url, answer.headers["location"])
    detail = _("The address redirects more than %(most)d times.") % {"most": MAX_REDIRECTS}
    raise Unreachable(detail, code="too_many_redirects")


class Line:
    """A connection to one address, kept open between requests. It follows no redirect."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._socket: _TimedSocket | None = None

    def request(
        self,
        method: str,
        headers: Mapping[str, str],
        body: bytes | None = None,
        *,
        seconds: float,
        max_bytes: int,
    ) -> Answer:
        """`seconds` covers everything from the look-up to the last byte."""
        deadline, reused = time.monotonic() + seconds, self._socket is not None
        try:
            return self._exchange(method, headers, body, deadline, max_bytes)
        except (OSError, HTTPException) as error:
            self.close()
            if not (reused and isinstance(error, ConnectionError | ssl.SSLEOFError)):
                raise _explain(error) from None
        # The server had closed the idle connection.
        left = deadline - time.monotonic()
        return self.request(method, headers, body, seconds=left, max_bytes=max_bytes)

    def _exchange(
        self,
        method: str,
        headers: Mapping[str, str],
        body: bytes | None,
        deadline: float,
        most: int,
    ) -> Answer:
        target = _parse(self._url)
        self._socket = self._socket or _TimedSocket(_connect(target, deadline))
        self._socket.deadline = deadline
        http = HTTPConnection(target.host, target.port)
        http.default_port = _PORTS["https" if target.secure else "http"]
        http.sock = self._socket
        http.request(method, target.path, body, {"User-Agent": "Pregon", **headers})
        with http.getresponse() as response:
            content = response.read(most + 1)
            if len(content) <= most and response.length:
                raise HTTPException("The body ended early.")
            if response.will_close or len(content) > most:
                self.close()
        names = {name.lower(): value for name, value in response.getheaders()}
        return Answer(self._url, response.status, names, content[:most], len(content) > most)

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None


class _TimedSocket:
    """A socket's own timeout restarts with each read, so a trickle would outlast it for ever."""

    deadline = 0.0

    def __init__(self, connected: socket.socket) -> None:
        self._socket = connected

    def arm(self) -> None:
        self._socket.settimeout(_left(self.deadline))

    def sendall(self, data: bytes) -> None:
        self.arm()
        self._socket.sendall(data)

    def makefile(self, _mode: str) -> io.BufferedReader:
        return io.BufferedReader(_TimedReader(self, self._socket.makefile("rb", buffering=0)))

    def close(self) -> None:
        self._socket.close()


class _TimedReader(io.RawIOBase):
    def __init__(self, owner: _TimedSocket, raw: socket.SocketIO) -> None:
        self._owner, self._raw = owner, raw

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        self._owner.arm()
        return self._raw.readinto(buffer)

    def close(self) -> None:
        self._raw.close()
        super().close()


def _left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left


def _parse(url: str) -> _Target:
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
        port = parts.port or _PORTS[parts.scheme]
        path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        target = _Target(parts.scheme == "https", host, port, quote(path, "%/:?=&@!$'()*+,;[]"))
    except (KeyError, ValueError):
        raise _bad_url() from None
    sound = host and host.isprintable() and " " not in host and parts.scheme in _PORTS
    if not sound or not url.isprintable() or len(url) > MAX_URL_LENGTH:
        raise _bad_url()
    if parts.username is not None:
        raise Unreachable(_("The address may not hold a user or password."), code="invalid_url")
    return target


def _bad_url() -> Unreachable:
    detail = _(
        "Give an address that starts with https:// or http://, of up to %(most)d characters."
    )
    return Unreachable(detail % {"most": MAX_URL_LENGTH}, code="invalid_url")


def _follow(url: str, location: str) -> str:
    try:
        return urljoin(url, location)
    except ValueError:
        raise _bad_url() from None


def _literal_address(host: str) -> str | None:
    try:
        return str(socket.getaddrinfo(host, None, flags=socket.AI_NUMERICHOST)[0][4][0])
    except OSError:
        return None


def _require_allowed(host: str, addresses: list[str]) -> None:
    if not settings.ALLOW_PRIVATE_ADDRESSES and not all(map(is_public, addresses)):
        detail = _(
            "%(host)s is a private address. Use a public one, or ask the operator to set "
            "PREGON_ALLOW_PRIVATE_ADDRESSES."
        )
        raise Unreachable(detail % {"host": host}, code="private_address")


def _look_up(target: _Target, deadline: float) -> list[str]:
    """The system's resolver takes no timeout, so it gets a thread that can be left behind."""
    found: Future[list[str]] = Future()

    def run() -> None:
        try:
            found.set_result(resolve(target.host, target.port))
        except OSError as error:
            found.set_exception(error)

    threading.Thread(target=run, name="look-up", daemon=True).start()
    return found.result(_left(deadline))


def _connect(target: _Target, deadline: float) -> socket.socket:
    addresses = _look_up(target, deadline)
    _require_allowed(target.host, addresses)
    connected = _first_to_accept(addresses, target.port, deadline)
    try:
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connected.settimeout(_left(deadline))
        if target.secure:
            return _tls().wrap_socket(connected, server_hostname=target.host)
    except OSError:
        connected.close()
        raise
    return connected


def _first_to_accept(addresses: list[str], port: int, deadline: float) -> socket.socket:
    for address in addresses[:-1]:
        try:
            return socket.create_connection((address, port), _left(deadline) / 2)
        except OSError:
            continue
    return socket.create_connection((addresses[-1], port), _left(deadline))


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _explain(error: OSError | HTTPException) -> Unreachable:
    match error:
        case TimeoutError():
            return Unreachable(_("The server did not answer in time."), code="timeout")
        case socket.gaierror():
            return Unreachable(_("No server has that name."), code="unknown_host")
        case ssl.SSLError():
            cause = getattr(error, "verify_message", None) or error.reason
            return Unreachable(_("TLS failed: %(cause)s.") % {"cause": cause}, code="tls")
        case OSError():
            detail = _("The connection failed: %(cause)s.") % {"cause": error.strerror or error}
            return Unreachable(detail, code="connection")
    return Unreachable(_("The server's answer was not whole, valid HTTP."), code="bad_answer")


def _whole(answer: Answer, max_bytes: int) -> Answer:
    body = answer.body
    # Some servers compress although nobody asked.
    if not answer.cut and answer.headers.get("content-encoding", "").lower() == "gzip":
        try:
            body = zlib.decompressobj(wbits=31).decompress(body, max_bytes + 1)
        except zlib.error:
            raise _explain(HTTPException()) from None
    if answer.cut or len(body) > max_bytes:
        detail = _("The answer is larger than %(most)d bytes.") % {"most": max_bytes}
        raise Unreachable(detail, code="too_large")
    return Answer(answer.url, answer.status, answer.headers, body, cut=False)
