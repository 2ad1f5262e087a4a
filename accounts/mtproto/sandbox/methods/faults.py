"""Trouble that was ordered through `POST /faults`."""

import re
from contextlib import suppress

from accounts.mtproto.sandbox.errors import RpcError
from accounts.mtproto.sandbox.methods import limits, peers
from accounts.mtproto.sandbox.methods.registry import METHODS, Call, Method
from accounts.mtproto.sandbox.tl import TL
from accounts.mtproto.sandbox.world.records import Account, Fault
from accounts.mtproto.sandbox.world.state import Link, World

_FLOOD_WAIT = re.compile(r"FLOOD_(?:PREMIUM_)?WAIT_(\d+)")


def take(world: World, account: Account, method: Method, request: TL) -> Fault | None:
    """Count the request against the first fault that covers it; that fault, if it strikes now."""
    to = peers.named_by(account, request)
    for position, fault in enumerate(account.faults):
        covers = fault.method == method.name if fault.method else method.sends
        if not covers or fault.to not in (None, to):
            continue
        world.store.save(account)
        if fault.after:
            fault.after -= 1
            return None
        fault.times -= 1
        if not fault.times:
            del account.faults[position]
        return fault
    return None


def play(call: Call, link: Link, method: Method, request: TL, fault: Fault) -> None:
    if fault.error:
        raise _error(call, method, fault.error)
    if fault.drop != "request":
        with suppress(RpcError):
            method.answer(call, request)
    if fault.drop == "connection":
        call.world.flush()  # earlier answers still leave
        link.socket.close()


def _error(call: Call, method: Method, name: str) -> RpcError:
    error = RpcError(name)
    if method.sends and (wait := _FLOOD_WAIT.fullmatch(name)):
        limits.start_wait(call, int(wait[1]))
    elif error.code == 401 or name == "AUTH_KEY_DUPLICATED":
        call.world.revoke(call.key, name)
    return error


def refuse_login(world: World, account: Account, request: TL) -> None:
    """Raise the error, if any, that was ordered for this step of the account's login."""
    fault = take(world, account, METHODS[type(request)], request)
    if fault and fault.error:
        raise RpcError(fault.error)
