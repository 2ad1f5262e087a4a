"""Changes the fields, tags and topics of many contacts in a few statements. Consent stays as is."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts.workspaces import events, jobs, sql
from accounts.workspaces.actors import Actor
from accounts.workspaces.errors import Conflict, Refusal
from messaging.audience import contacts, fields, locks, tags, topics
from messaging.audience.bulk.models import BulkChange
from messaging.audience.models import Contact, Field, Topic

MOST_AT_ONCE = 1000

_SAVE = """
UPDATE audience_destination known SET fields = new.fields, tags = new.tags
FROM json_to_recordset(%(contacts)s::json) AS new (id bigint, fields jsonb, tags text[])
WHERE known.id = new.id AND known.id = ANY(%(ids)s::bigint[])
"""


def sync(
    workspace_id: int, asked: Sequence[Mapping[str, Any] | Refusal], *, by: Actor
) -> list[int | Refusal]:
    """For each, in order: the contact's id, or why nothing of it was applied."""
    readable = [each for each in asked if not isinstance(each, Refusal)]

    def work() -> list[int | Refusal]:
        people = contacts.identify(workspace_id, readable)
        return _apply(list(zip(people, readable, strict=True)), by)

    results = iter(locks.insist(work))
    return [each if isinstance(each, Refusal) else next(results) for each in asked]


def _apply(
    changes: Sequence[tuple[int | Refusal, Mapping[str, Any]]], by: Actor
) -> list[int | Refusal]:
    ids = [pk for pk, _change in changes if isinstance(pk, int)]
    locked = Contact.objects.filter(pk__in=ids).order_by("pk").select_for_update(no_key=True)
    people, known = {each.pk: each for each in locked}, fields.defined()
    before = {pk: (each.fields, each.tags) for pk, each in people.items()}
    results: list[int | Refusal] = []
    for pk, change in changes:
        try:
            if isinstance(pk, int) and pk in people:
                _merge(people[pk], change, known)
            results.append(pk)
        except Refusal as refusal:
            results.append(refusal)

    changed = [each for pk, each in people.items() if (each.fields, each.tags) != before[pk]]
    rows = [{"id": each.pk, "fields": each.fields, "tags": each.tags} for each in changed]
    sql.run(_SAVE, {"contacts": json.dumps(rows), "ids": [each.pk for each in changed]})
    happened, additions = [], []
    for each in changed:
        old_fields, old_tags = before[each.pk]
        about = (each.pk, each.pk)
        if each.fields != old_fields:
            data = {"changed": ["fields"]}
            happened.append(events.NewEvent(each.workspace_id, "contact.changed", *about, data))
        if each.tags != old_tags:
            added = [tag for tag in each.tags if tag not in old_tags]
            data = {"added": added, "removed": [tag for tag in old_tags if tag not in each.tags]}
            happened.append(events.NewEvent(each.workspace_id, "contact.tagged", *about, data))
            additions.append((each, added))
    events.record_many(happened, by=by)
    tags.announce(additions)
    return results


def _merge(contact: Contact, change: Mapping[str, Any], known: Mapping[str, Field]) -> None:
    """In memory: all of the change, or none."""
    add, remove = _tags(change)
    values = contact.fields | fields.parse_all(change.get("fields", {}), known)
    kept = [tag for tag in contact.tags if tag not in remove]
    new = [tag for tag in add if tag not in kept]
    if new and len(kept) + len(new) > tags.MOST:
        detail = _("A contact has at most %(most)d tags.") % {"most": tags.MOST}
        raise Conflict(detail, code="too_many_tags", field="add_tags")
    contact.fields = {key: value for key, value in values.items() if value is not None}
    contact.tags = kept + new


def _tags(change: Mapping[str, Any]) -> tuple[list[str], list[str]]:
    add, remove = (
        list(dict.fromkeys(tags.parse(tag, name) for tag in change.get(name, ())))
        for name in ("add_tags", "remove_tags")
    )
    if set(add) & set(remove):
        raise Refusal(_("A tag cannot be both added and removed."), field="remove_tags")
    return add, remove


@transaction.atomic
def start(
    workspace_id: int, chosen: QuerySet[Contact], change: Mapping[str, Any], *, by: Actor
) -> tuple[int, bool]:
    """How many were chosen, and whether the change goes on in the background.

    `change` is as `BulkChange` keeps it.
    """
    if not any(change.values()):
        raise Refusal(_("Choose something to change."), code="required")
    if set(change.get("join", ())) & set(change.get("leave", ())):
        raise Refusal(_("A topic cannot be both joined and left."), field="leave")
    _tags(change)
    fields.parse_all(change.get("fields", {}))
    ids = list(chosen.order_by("pk").values_list("pk", flat=True))
    shared = {"workspace_id": workspace_id, "change": change, "actor": by.label}
    pieces = [ids[at : at + MOST_AT_ONCE] for at in range(0, len(ids), MOST_AT_ONCE)]
    BulkChange.objects.bulk_create(
        (BulkChange(contact_ids=piece, **shared) for piece in pieces), batch_size=50
    )
    return len(ids), advance()


@transaction.atomic
def advance() -> bool:
    """Applies the workspace's oldest piece. True: there are more, and a job has been woken."""
    waiting = BulkChange.objects.order_by("pk")
    piece = waiting.select_for_update().first()
    if piece and locks.retry(lambda: _apply_piece(piece)):
        piece.delete()
    if following := waiting.values_list("pk", flat=True).first():
        advance_job.enqueue(following)
    return following is not None


def _apply_piece(piece: BulkChange) -> None:
    """Whoever has no room for a tag keeps their tags and fields as they are."""
    ids, change, by = piece.contact_ids, piece.change, Actor(piece.actor)
    _apply([(pk, change) for pk in ids], by)
    for topic in Topic.objects.filter(pk__in=change.get("join", ())):
        people = Contact.objects.in_bulk(ids)
        if joined := topics.join_all(people, topic, own=False, by=by):
            topics.announce([people[pk] for pk in sorted(joined)], topic)
    for topic in Topic.objects.filter(pk__in=change.get("leave", ())):
        topics.leave_all(ids, topic, by=by)


@jobs.job("messaging.audience.bulk.advance", BulkChange, heavy="contacts")
def advance_job(_piece: BulkChange) -> None:
    advance()
