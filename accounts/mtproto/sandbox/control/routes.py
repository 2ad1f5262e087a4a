"""The table of routes, and what their functions share."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias, TypeVar

from accounts.mtproto.sandbox.control.fields import Check, ControlError, shape
from accounts.mtproto.sandbox.world.records import Account, Chat, Json
from accounts.mtproto.sandbox.world.state import World


class Listing(NamedTuple):
    """A list that may be huge. It is streamed from the store, beside the loop."""

    name: str
    query: str  # selects one JSON object a row
    values: Json


Answer: TypeAlias = Callable[[World, Json], Json | Listing]
A = TypeVar("A", bound=Answer)


class Route(NamedTuple):
    path: re.Pattern[str]  # with the verb; a number in it becomes the field `id`
    check: Check
    answer: Answer


ROUTES: list[Route] = []


def route(
    line: str, required: Mapping[str, Check] | None = None, /, **optional: Check
) -> Callable[[A], A]:
    def register(answer: A) -> A:
        path = re.compile(line.replace("ID", r"(?P<id>-?[0-9]{1,18})") + "/?")
        ROUTES.append(Route(path, shape(required or {}, optional), answer))
        return answer

    return register


def account_of(world: World, account_id: int) -> Account:
    if account_id not in world.accounts:
        raise ControlError(f"no bot or user account has the id {account_id}", 404)
    return world.accounts[account_id]


def chat_of(world: World, chat_id: int) -> Chat:
    if chat_id not in world.chats:
        raise ControlError(f"no chat has the id {chat_id}", 404)
    return world.chats[chat_id]
