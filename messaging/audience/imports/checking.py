"""Sorts a block's rows into people and refusals. No contact changes until all are sorted."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from django.db import connection, transaction
from django.db.models import Sum
from django.utils.translation import gettext as _

from accounts.workspaces import sql
from accounts.workspaces.actors import Actor
from accounts.workspaces.errors import Refusal
from messaging.audience import contacts, erased, fields, topics, values
from messaging.audience import people as meeting
from messaging.audience.imports import checkpoints, lookups, mapping, staging, traces
from messaging.audience.imports.cells import ids, statuses
from messaging.audience.imports.models import Block, Import
from messaging.audience.imports.people import Person, Reader
from messaging.audience.imports.reading.delimited import Fault, Row
from messaging.audience.models import Topic

_ENTRIES = "imports_entry (workspace_id, source_id, telegram_id, row, status, external_id, details)"
_REFUSALS = (
    'imports_refusedrow (workspace_id, source_id, row, "column", code, detail, cells, mentions)'
)

# A set operation takes linear time whatever the planner believes of these tables' sizes.
_NEW_CONTACTS = """
SELECT count(*) FROM (
    SELECT telegram_id FROM imports_entry WHERE source_id = %(source)s
    EXCEPT SELECT telegram_id FROM audience_destination WHERE workspace_id = %(workspace)s
) new
"""
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


@dataclass
class _Sorted:
    people: dict[int, Person] = field(default_factory=dict)
    refused: list[tuple[Row, Refusal]] = field(default_factory=list)
    duplicates: int = 0


@transaction.atomic
def check(source: Import) -> None:
    # An erasure waits for this lock, and then finds all that was made from the block.
    blocks = source.blocks.select_for_update().order_by("last_row")
    block = blocks.filter(last_row__gt=source.position["after"]).first()
    if block is None:
        _prepare(source)
        return
    rows = _without_erased(source, block)
    found = _sort(source, [row for row in rows if row[2] != Fault.ERASED])
    _stage(source, found)
    amounts = checkpoints.adding(
        kept_out=sum(row[2] == Fault.ERASED for row in rows),
        rejected=len(found.refused),
        duplicates=found.duplicates,
    )
    position = {"after": block.last_row, "entries": source.position["entries"] + len(found.people)}
    percent = checkpoints.percent(source, block.last_row, source.last_row)
    checkpoints.save(source, position=position, percent=percent, **amounts)


def _without_erased(source: Import, block: Block) -> list[Row]:
    rows, at = staging.rows_of(block), staging.id_place(source) or 0
    named = {row[0]: found for row in rows if at < len(row[1]) and (found := ids.find(row[1][at]))}
    if gone := erased.among(source.workspace_id, named.values()):
        rows = [traces.blanked(row) if named.get(row[0]) in gone else row for row in rows]
        block.rows = staging.packed(rows)
        block.save(update_fields=["rows"])
    return rows


def _sort(source: Import, rows: list[Row]) -> _Sorted:
    targets = mapping.stored(source.mapping)
    reader = Reader(source.columns, targets, source.spellings, source.last_row)
    found, sound = _Sorted(), []
    for row in rows:
        try:
            if person := reader.read(row):
                sound.append((row, person))
        except Refusal as refusal:
            found.refused.append((row, refusal.with_traceback(None)))
    owners = _owners(source, [person.details.get("external_id") for _row, person in sound])
    for row, person in sound:
        if not _claims_external_id(person, owners):
            found.refused.append((row, _taken(source)))
        elif (first := found.people.setdefault(person.telegram_id, person)) is not person:
            first.absorb(person)
            found.duplicates += 1
    return found


def _owners(source: Import, external_ids: list[str | None]) -> dict[str, int]:
    """Who has each of the customer's own ids already, as a contact or in an earlier block."""
    wanted = list(filter(None, external_ids))
    return lookups.owners(source, wanted) | lookups.claimants(source, wanted)


def _claims_external_id(person: Person, owners: dict[str, int]) -> bool:
    wanted = person.details.get("external_id")
    if not wanted or owners.setdefault(wanted, person.telegram_id) == person.telegram_id:
        return True
    del person.details["external_id"]
    return person.status in statuses.OPT_OUTS


def _taken(source: Import) -> Refusal:
    column = next(name for name, target in source.mapping.items() if target == "external_id")
    return Refusal(_("Another contact has this id."), code="exists", field=column)


def _stage(source: Import, found: _Sorted) -> None:
    owner = (source.workspace_id, source.pk)
    entries = (
        (
            *owner,
            p.telegram_id,
            p.row,
            p.status,
            p.details.get("external_id", ""),
            _to_json(p.details),
        )
        for p in found.people.values()
    )
    refusals = (
        (*owner, number, no.field, no.code, no.detail, _storable(cells), traces.mentions(cells))
        for (number, cells, _fault), no in found.refused
    )
    _copy(_ENTRIES, entries)
    _copy(_REFUSALS, refusals)


def _storable(cells: list[str]) -> list[str]:
    return [values.storable(cell, len(cell)) for cell in cells]


def _copy(table: str, rows: Iterable[Sequence[object]]) -> None:
    with (
        connection.wrap_database_errors,
        connection.cursor() as cursor,
        cursor.copy(f"COPY {table} FROM STDIN") as copy,
    ):
        for row in rows:
            copy.write_row(row)


def _prepare(source: Import) -> None:
    total = source.position["entries"]
    if not (total or source.rejected or source.kept_out):
        raise Refusal(_("The file has a header but no rows."), code="empty", field="file")
    reserved = _reserve(source)
    if not source.dry_run:
        _create_fields_and_topics(source)
    position = {"after": 0, "done": 0, "entries": total}
    checkpoints.enter(source, Import.Stage.APPLYING, position, reserved=reserved)


def _reserve(source: Import) -> int:
    """Either the plan has room for the whole file, or nobody is imported."""
    if contacts.room(source.workspace_id) is None:
        return 0
    [(new,)] = sql.rows(_NEW_CONTACTS, {"source": source.pk, "workspace": source.workspace_id})
    meeting.lock_all(source.workspace_id)
    promised = Import.objects.aggregate(total=Sum("reserved"))["total"] or 0
    if new:
        contacts.require_room(source.workspace_id, new + promised, field="file")
    return 0 if source.dry_run else int(new)


def _create_fields_and_topics(source: Import) -> None:
    known, by = fields.defined(), Actor(source.uploader)
    for column, target in mapping.stored(source.mapping).items():
        if target.what == "field" and target.name in known:
            staging.require_kind(known[target.name], target)
        elif target.what == "field":
            label = mapping.label_for(column)[:100]
            fields.create(source.workspace, target.name, target.kind, label, by=by)
        elif target.what == "topic" and not Topic.objects.filter(name=target.name).exists():
            topics.save(Topic(workspace_id=source.workspace_id), name=target.name, by=by)
