"""What imports hold on a person: staged and refused rows. Erasure and time remove them."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from messaging.audience.imports import checkpoints, staging
from messaging.audience.imports.cells import ids
from messaging.audience.imports.models import Block, Entry, Import, RefusedRow
from messaging.audience.imports.reading.delimited import Fault, Row
from messaging.audience.models import Contact

_PRUNED_AT_ONCE = 50_000


def mentions(cells: list[str]) -> list[str]:
    found = set()
    for cell in map(str.strip, cells):
        if named := ids.USERNAME.fullmatch(cell):
            found.add(named[1].lower())
        if re.search("[0-9]", cell) and (number := ids.find(cell)):
            found.add(str(number))
    return sorted(found)


def blanked(row: Row) -> Row:
    """What stays of an erased person's row, so that it still counts as kept out."""
    return row[0], [], Fault.ERASED


def forget(contact: Contact) -> None:
    for block in _blocks_naming(contact).select_for_update(of=["self"]):
        theirs = set(_rows_of(contact, block))
        if theirs:
            rows = [blanked(row) if row[0] in theirs else row for row in staging.rows_of(block)]
            block.rows = staging.packed(rows)
            block.save(update_fields=["rows"])
    _refusals_naming(contact).delete()
    waiting = Import.objects.filter(Exists(Entry.objects.filter(source=OuterRef("pk"))))
    for source in waiting.order_by("pk"):
        if removed := source.entries.filter(telegram_id=contact.telegram_id).delete()[0]:
            _count_as_kept_out(source, contact, removed)


def _count_as_kept_out(source: Import, contact: Contact, entries: int) -> None:
    """Unless they are counted already. The new step undoes a piece that is counting them now."""
    counted = Q(stage=Import.Stage.APPLYING, position__after__gte=contact.telegram_id)
    amounts = checkpoints.adding(kept_out=1, duplicates=entries - 1, step=1)
    Import.objects.filter(~counted, pk=source.pk, status=Import.Status.RUNNING).update(**amounts)


def held_on(contact: Contact) -> dict[str, Any]:
    """Rows that only name them in passing are somebody else's, and are not shown."""
    rows = [
        (block.source, cells)
        for block in _blocks_naming(contact)
        for _number, cells, _fault in staging.rows_of(block)
    ]
    rows += [(each.source, each.cells) for each in _refusals_naming(contact)]
    theirs = [
        {"import": source.pk, "cells": dict(zip(source.columns, cells, strict=False))}
        for source, cells in rows
        if _id_in(source, cells) == contact.telegram_id
    ]
    return {"import_rows": theirs}


def _names(contact: Contact) -> set[str]:
    return {str(contact.telegram_id), contact.username.lower()} - {""}


def _refusals_naming(contact: Contact) -> QuerySet[RefusedRow]:
    return RefusedRow.objects.filter(mentions__overlap=list(_names(contact)))


def _blocks_naming(contact: Contact) -> QuerySet[Block]:
    """A coarse search of the JSON text, which allows any mark between the digits."""
    naming = Q(rows__regex=r"(\\u....|\D)?".join(str(contact.telegram_id)))
    if contact.username:
        naming |= Q(rows__icontains=contact.username)
    return Block.objects.filter(naming).select_related("source").order_by("pk")


def _id_in(source: Import, cells: list[str]) -> int | None:
    at = staging.id_place(source)
    return ids.find(cells[at]) if at is not None and at < len(cells) else None


def _rows_of(contact: Contact, block: Block) -> Iterator[int]:
    names = _names(contact)
    for number, cells, _fault in staging.rows_of(block):
        found = _id_in(block.source, cells)
        if found == contact.telegram_id or (not found and not names.isdisjoint(mentions(cells))):
            yield number


def discard(source: Import) -> None:
    """For one that cannot run again."""
    staging.delete_file(source)
    source.blocks.all().delete()
    source.entries.all().delete()


def undiscarded() -> QuerySet[Import]:
    blocks, entries = (model.objects.filter(source=OuterRef("pk")) for model in (Block, Entry))
    left = Q(Exists(blocks)) | Q(Exists(entries)) | ~Q(file="")
    return Import.objects.filter(left, staged=False).exclude(status=Import.Status.RUNNING)


def prune_refusals() -> None:
    limit = timezone.now() - timedelta(days=settings.IMPORT_REFUSALS_KEPT_DAYS)
    old = Import.objects.filter(finished_at__lt=limit, rejected__gt=0)
    rows = RefusedRow.objects.filter(source__in=old).values("pk")[:_PRUNED_AT_ONCE]
    RefusedRow.objects.filter(pk__in=rows).delete()
