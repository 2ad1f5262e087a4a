"""The people whom the sandbox plays, and the accounts that each has written to."""

from collections.abc import Iterable
from typing import NamedTuple

from accounts.mtproto.sandbox.world.records import SERVICE_USER, Account
from accounts.mtproto.sandbox.world.state import World


class Person(NamedTuple):
    id: int
    first_name: str
    last_name: str = ""
    username: str = ""
    language_code: str = ""
    deleted: bool = False


class Dialog(NamedTuple):
    blocked: bool
    deleted: bool


def add(world: World, people: Iterable[Person]) -> None:
    world.store.executemany("INSERT OR REPLACE INTO people VALUES (?, ?, ?, ?, ?, ?)", people)


def find(world: World, person: int) -> Person | None:
    row = world.store.execute("SELECT * FROM people WHERE id = ?", (person,)).fetchone()
    return Person(*row) if row else None


def find_or_add(world: World, person: int) -> Person:
    found = find(world, person)
    if found is None:
        found = Person(person, "Telegram" if person == SERVICE_USER else f"Person {person}")
        add(world, [found])
    return found


def open_dialogs(world: World, account: Account, people: Iterable[int]) -> None:
    world.store.executemany(
        "INSERT OR IGNORE INTO dialogs (account, person) VALUES (?, ?)",
        ((account.id, person) for person in people),
    )


def dialog(world: World, account: Account, person: int) -> Dialog | None:
    """None for a stranger."""
    row = world.store.execute(
        "SELECT blocked, deleted FROM dialogs JOIN people ON id = person"
        " WHERE account = ? AND person = ?",
        (account.id, person),
    ).fetchone()
    return Dialog(*row) if row else None


def set_blocked(world: World, account: Account, person: int, blocked: bool) -> bool:
    """Whether that changed anything."""
    changed = world.store.execute(
        "UPDATE dialogs SET blocked = ? WHERE account = ? AND person = ? AND blocked != ?",
        (blocked, account.id, person, blocked),
    )
    return changed.rowcount > 0
