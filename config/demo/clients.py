"""The API and the sandbox's control routes, over HTTP."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import requests

_PATIENCE = 120


class DemoError(Exception):
    pass


class Client:
    def __init__(self, base: str, key: str = "") -> None:
        self._base = base
        self._session = requests.Session()
        self._session.trust_env = False  # No proxy stands between here and loopback.
        if key:
            self._session.headers["Authorization"] = f"Bearer {key}"

    def get(self, path: str, **query: Any) -> Any:
        return self.call("GET", path, params=query)

    def post(self, path: str, **body: Any) -> Any:
        return self.call("POST", path, json=body)

    def call(self, method: str, path: str, **options: Any) -> Any:
        try:
            response = self._session.request(method, self._base + path, timeout=60, **options)
        except requests.RequestException as error:
            raise DemoError(f"{method} {path} got no answer: {error}") from None
        if not response.ok:
            raise DemoError(f"{method} {path} answered {response.status_code}: {response.text}")
        return response.json() if response.content else None


@dataclass(frozen=True)
class Stack:
    api: Client
    sandbox: Client

    @classmethod
    def of(cls, details: Mapping[str, str]) -> "Stack":
        api = Client(f"{details['url']}/api/v1/", details["api_key"])
        return cls(api, Client(f"{details['sandbox_url']}/"))


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise DemoError(f"Waited {_PATIENCE} s for {what}.")
        time.sleep(0.2)
