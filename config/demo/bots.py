"""The demo's bot. A later demo on the same data finds it again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from config.demo.clients import Client, Stack, wait_until

_NAME = "Harbour Kitchen"


@dataclass(frozen=True)
class Bot:
    sandbox: Client
    account: int
    id: int
    username: str
    reused: bool

    def sent(self) -> list[Any]:
        return list(self.sandbox.get("messages", **{"from": self.id})["messages"])

    def heard(self) -> list[Any]:
        return list(self.sandbox.get("inbound", to=self.id)["messages"])

    def hear(self, people: Sequence[int], text: str) -> None:
        self.sandbox.post("say", **{"from": list(people), "to": self.id, "text": text})


def find(stack: Stack) -> Bot | None:
    for each in _accounts(stack):
        if each["status"] == "active":
            return Bot(stack.sandbox, each["id"], each["telegram_id"], each["username"], True)
    return None


def connect(stack: Stack) -> Bot:
    username = f"harbour_kitchen{len(_accounts(stack)) or ''}_bot"
    made = stack.sandbox.post("bots", first_name=_NAME, username=username)
    account = stack.api.post("accounts/", bot_token=made["token"])["id"]
    wait_until(lambda: stack.api.get(f"accounts/{account}/")["status"] == "active", "the login")
    return Bot(stack.sandbox, account, made["id"], username, reused=False)


def _accounts(stack: Stack) -> list[Any]:
    return [each for each in stack.api.every("accounts/", kind="bot") if each["name"] == _NAME]
