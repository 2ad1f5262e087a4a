"""Which function answers which method, and who may call it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from accounts.mtproto.sandbox.tl import TL, method_name
from accounts.mtproto.sandbox.world.state import Link, World
from accounts.mtproto.sandbox.world.view import View


@dataclass(slots=True)
class Call(View):
    """A request from a key that is logged in."""

    written_at: float


Callers = Literal["anyone", "accounts", "bots", "users"]
Answer = TypeVar("Answer", bound=Callable[[Call, TL], TL])
OpenAnswer = TypeVar("OpenAnswer", bound=Callable[[World, Link, TL], TL])


class Method(NamedTuple):
    name: str
    answer: Callable[..., TL]
    callers: Callers
    sends: bool  # it publishes, changes or removes something, so waits and faults apply
    main: bool  # calling it makes a connection the key's main one


METHODS: dict[type, Method] = {}


def method(
    function: TL, callers: Callers = "accounts", *, sends: bool = False, main: bool = True
) -> Callable[[Answer], Answer]:
    def register(answer: Answer) -> Answer:
        METHODS[function] = Method(method_name(function), answer, callers, sends, main)
        return answer

    return register


def open_method(function: TL) -> Callable[[OpenAnswer], OpenAnswer]:
    """Register a method that needs no login."""

    def register(answer: OpenAnswer) -> OpenAnswer:
        METHODS[function] = Method(method_name(function), answer, "anyone", False, False)
        return answer

    return register
