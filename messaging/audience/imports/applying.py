"""Counts the checked people a piece at a time and, unless it is a dry run, writes them.

Both kinds of run decide by the same code, so their counts agree.
"""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import transaction

from accounts.workspaces import sql
from messaging.audience import erased
from messaging.audience import people as meeting
from messaging.audience.imports import checkpoints, hooks, lookups, writing
from messaging.audience.imports.cells.statuses import NONE, OPT_OUTS, SUBSCRIBED
from messaging.audience.imports.models import Import
from messaging.audience.imports.people import Person

_ANALYZED_FROM = 10_000

_NEXT = f"""{sql.BY_INDEX}
SELECT row, telegram_id, status, details FROM imports_entry
WHERE source_id = %(source)s AND telegram_id > %(after)s
ORDER BY telegram_id FETCH FIRST %(size)s ROWS WITH TIES
"""
# All at once and in the order of their pages. Piece by piece, each would rewrite a page of its own.
_CLEAR = """
SET LOCAL enable_bitmapscan = on; SET LOCAL enable_indexscan = off;
DELETE FROM imports_entry WHERE source_id = %(source)s
"""
_ANALYZE = """
ANALYZE (SKIP_LOCKED)
audience_destination, audience_subscription, audience_consentrecord, audience_topicchoice
"""


@dataclass(frozen=True, slots=True)
class _Standing:
    status: str = NONE
    #: The person did that after the file was uploaded, so the file is older news.
    fresh: bool = False


_STRANGER = _Standing()


@transaction.atomic
def apply(source: Import) -> None:
    asked = {"source": source.pk, "after": source.position["after"]}
    taken = sql.rows(_NEXT, asked | {"size": settings.IMPORT_PIECE_ROWS})
    if not taken:
        _finish(source)
        return
    everyone = _merged(taken)
    # Locks come before the rest is read, so a stop or an erasure is either seen or waits.
    known = _contacts(source, sorted(everyone))
    standings = _standings(source, known)
    gone = erased.among(source.workspace_id, everyone)
    people = [person for person in everyone.values() if person.telegram_id not in gone]
    counts = Counter(kept_out=len(gone), duplicates=len(taken) - len(everyone))
    changes = _decide(people, standings, counts)
    added = 0 if source.dry_run else _write(source, people, known, standings, changes)
    done = source.position["done"] + len(taken)
    checkpoints.save(
        source,
        position=source.position | {"after": max(everyone), "done": done},
        percent=checkpoints.percent(source, done, source.position["entries"]),
        reserved=max(0, source.reserved - added),
        **checkpoints.adding(**counts),
    )


def _contacts(source: Import, telegram_ids: list[int]) -> dict[int, int]:
    if not source.dry_run:
        # Whoever adds a contact takes this lock, so none of these people can appear meanwhile.
        meeting.lock_all(source.workspace_id)
    return lookups.contacts(source, telegram_ids, lock=not source.dry_run)


def _standings(source: Import, known: dict[int, int]) -> dict[int, _Standing]:
    people = {contact: telegram_id for telegram_id, contact in known.items()}
    found = lookups.standings(source, people)
    return {people[contact]: _Standing(status, fresh) for contact, status, fresh in found}


def _merged(entries: list[tuple[Any, ...]]) -> dict[int, Person]:
    """In the order of the file."""
    entries.sort()
    all_details = json.loads(f"[{','.join(entry[3] for entry in entries)}]")
    people: dict[int, Person] = {}
    for (row, telegram_id, status, _text), details in zip(entries, all_details, strict=True):
        person = Person(telegram_id, row, status, details)
        if (first := people.setdefault(telegram_id, person)) is not person:
            first.absorb(person)
    return people


def _decide(
    people: list[Person], standings: dict[int, _Standing], counts: Counter[str]
) -> dict[int, str]:
    """The new status of each person whose status changes."""
    changes = {}
    for person in people:
        count, status = _outcome(person.status, standings.get(person.telegram_id, _STRANGER))
        counts[count] += 1
        if status:
            changes[person.telegram_id] = status
    return changes


def _outcome(said: str, standing: _Standing) -> tuple[str, str | None]:
    if standing.status in OPT_OUTS:
        return "kept_out", None
    if said in OPT_OUTS and not (standing.status == SUBSCRIBED and standing.fresh):
        return "kept_out", said
    if standing.status == SUBSCRIBED:
        return "updated", None
    return ("created", said) if said == SUBSCRIBED else ("kept_out", None)


def _write(
    source: Import,
    people: list[Person],
    known: dict[int, int],
    standings: dict[int, _Standing],
    changes: dict[int, str],
) -> int:
    """Returns how many contacts it added. Those who had opted out are left as they are."""
    wanted = [p for p in people if standings.get(p.telegram_id, _STRANGER).status not in OPT_OUTS]
    contact_ids = writing.contacts(source, wanted, known)
    writing.statuses(source, {contact_ids[each]: status for each, status in changes.items()})
    writing.topic_choices(source, wanted, contact_ids)
    subscribed = [contact_ids[each] for each, status in changes.items() if status == SUBSCRIBED]
    if source.enrol and subscribed:
        hooks.enrolling(source, subscribed)
    return len(contact_ids) - len(known)


def _finish(source: Import) -> None:
    sql.run(_CLEAR, {"source": source.pk})
    if not source.dry_run:
        source.blocks.all().delete()
        # Otherwise the first campaign is planned for the tables as they were before.
        if source.position["done"] >= _ANALYZED_FROM:
            sql.run(_ANALYZE)
    checkpoints.finish(source, staged=source.dry_run)
