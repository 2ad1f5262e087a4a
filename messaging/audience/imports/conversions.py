"""Changes a field's type. Its values are read as an import reads a column."""

import json
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import translation

from accounts.workspaces import events, jobs, sql
from accounts.workspaces.actors import Actor
from accounts.workspaces.errors import Conflict, Refusal
from accounts.workspaces.texts import gettext as _
from messaging.audience import fields
from messaging.audience.imports.cells.text import is_nothing
from messaging.audience.imports.columns import column_types
from messaging.audience.imports.columns.column_types import Evidence
from messaging.audience.imports.models import Conversion, Import
from messaging.audience.models import Contact, Field, Segment
from messaging.audience.segments.tree import conditions

Stage = Conversion.Stage

EXAMPLES = 20
_CHUNK = 1000
_STRETCH_SECONDS = 1.0
_VALUES = f"""{sql.BY_INDEX}
SELECT telegram_id, id, (fields -> %(key)s::text)::text FROM audience_destination
WHERE workspace_id = %(workspace)s AND telegram_id > %(after)s ORDER BY telegram_id LIMIT %(size)s
"""
# A value that was changed meanwhile has the new type already.
_STORE = """
UPDATE audience_destination contact
SET fields = jsonb_strip_nulls(fields || jsonb_build_object(%(key)s::text, changed.new))
FROM (
    SELECT given.*
    FROM jsonb_to_recordset(%(changes)s::jsonb) AS given (id bigint, old jsonb, new jsonb),
    LATERAL (SELECT FROM audience_destination WHERE id = given.id FOR NO KEY UPDATE) AS locked
) AS changed
WHERE contact.id = changed.id AND contact.fields -> %(key)s::text = changed.old
"""


@transaction.atomic
def begin(
    field: Field,
    kind: str,
    *,
    by: Actor,
    dry_run: bool = False,
    may_discard: int | None = 0,
    **options: str,
) -> Conversion:
    """It takes the place of an earlier preview. `options` are date_order and decimal."""
    field.refresh_from_db(from_queryset=Field.objects.select_for_update(no_key=True))
    earlier = Conversion.objects.select_for_update().filter(field=field).first()
    if earlier and earlier.running and not earlier.dry_run:
        raise Conflict(_("This field is being converted. Wait until that is done."), code="running")
    if kind == field.kind:
        raise Refusal(_("The field has this type already."), field="kind")
    _require_free(field)
    Conversion.objects.filter(field=field).delete()
    conversion = Conversion.objects.create(
        workspace_id=field.workspace_id,
        field=field,
        kind=kind,
        dry_run=dry_run,
        may_discard=may_discard,
        options={name: value for name, value in options.items() if value},
        actor=by.label[:200],
        language=translation.get_language() or settings.LANGUAGE_CODE,
        evidence=vars(Evidence.about(str(field), kind)),
    )
    convert_field_job.enqueue(conversion.pk)
    return conversion


def _require_free(field: Field) -> None:
    """Only "has a value" can be asked of every type."""
    subject = f"fields.{field.key}"
    names = [
        segment.name
        for segment in Segment.objects.order_by("name")
        if any(each["on"] == subject and each["is"] != "set" for each in conditions(segment.tree))
    ]
    if names:
        detail = _("These segments compare it as it is now: %(names)s. Change them first.")
        raise Conflict(detail % {"names": ", ".join(names)}, code="in_use")
    for source in Import.objects.filter(status=Import.Status.RUNNING, dry_run=False):
        if f"field:{field.key}:{field.kind}" in source.mapping.values():
            raise Conflict(_("An import is filling this field. Wait for it."), code="in_use")


def advance(conversion_id: int) -> bool:
    """True: call it again."""
    until = time.monotonic() + _STRETCH_SECONDS
    while time.monotonic() < until:
        found = Conversion.objects.select_related("field").filter(pk=conversion_id).first()
        if found is None or not found.running:
            return False
        with translation.override(found.language):
            try:
                _piece(found)
            except Refusal as no:
                _save(found, status=Conversion.Status.FAILED, code=no.code, detail=no.detail)
    return True


def _save(conversion: Conversion, **changes: Any) -> bool:
    """False: another worker did this piece, or another conversion has taken its place."""
    current = Conversion.objects.filter(pk=conversion.pk, step=conversion.step)
    return bool(current.update(step=conversion.step + 1, **changes))


def _piece(conversion: Conversion) -> None:
    key = conversion.field.key
    asked = {"workspace": conversion.workspace_id, "after": conversion.after, "size": _CHUNK}
    with transaction.atomic():
        chunk = sql.rows(_VALUES, asked | {"key": key})
    if not chunk:
        _next_stage(conversion)
        return
    held = {pk: json.loads(value) for _telegram_id, pk, value in chunk if value}
    if conversion.stage == Stage.SURVEYING:
        evidence = Evidence(**conversion.evidence)
        texts = Counter(value for value in held.values() if isinstance(value, str))
        evidence.weigh((text, times, 0) for text, times in texts.items())
        _save(conversion, after=chunk[-1][0], evidence=vars(evidence))
        return
    results = {pk: _converted(conversion, value) for pk, value in held.items()}
    if conversion.stage == Stage.COUNTING:
        _save(conversion, after=chunk[-1][0], **_counted(conversion, results))
        return
    changes = [
        {"id": pk, "old": held[pk], "new": new}
        for pk, (new, _problem) in sorted(results.items())
        if new != held[pk] or type(new) is not type(held[pk])
    ]
    with transaction.atomic():
        sql.run(_STORE, {"key": key, "changes": json.dumps(changes)})
        _save(conversion, after=chunk[-1][0])


def _converted(conversion: Conversion, value: fields.Value) -> tuple[fields.Value | None, str]:
    """The new value, or None and why it does not fit. Converting it again changes nothing."""
    text = value if isinstance(value, str) else json.dumps(value)
    if conversion.kind == Field.Kind.TEXT:
        return text, ""
    if is_nothing(text):
        return None, ""
    try:
        spelling = conversion.spelling if isinstance(value, str) else "point"
        return column_types.read(conversion.kind, spelling, text), ""
    except Refusal as refusal:
        return None, refusal.detail


def _counted(conversion: Conversion, results: Mapping[int, tuple[object, str]]) -> dict[str, Any]:
    found = {
        "fitting": [pk for pk, (_new, problem) in results.items() if not problem],
        "unfit": [pk for pk, (_new, problem) in results.items() if problem],
    }
    examples = {
        name: (conversion.examples.get(name, []) + found[name])[:EXAMPLES] for name in found
    }
    counts = {name: getattr(conversion, name) + len(found[name]) for name in found}
    return {**counts, "examples": examples}


@transaction.atomic
def _next_stage(conversion: Conversion) -> None:
    if conversion.stage == Stage.SURVEYING:
        _save(
            conversion, stage=Stage.COUNTING, after=0, spelling=_spelling(conversion), evidence={}
        )
    elif conversion.dry_run or conversion.stage == Stage.CONVERTING:
        _save(conversion, status=Conversion.Status.DONE)
    elif conversion.may_discard is not None and conversion.unfit > conversion.may_discard:
        detail = _(
            "Nothing was changed, because values would not fit and be deleted: %(count)d. Correct "
            "them, or agree to discard them."
        )
        raise Conflict(detail % {"count": conversion.unfit}, code="unfit_values")
    else:
        field = Field.objects.select_for_update(no_key=True).get(pk=conversion.field_id)
        _require_free(field)
        if _save(conversion, stage=Stage.CONVERTING, after=0, examples={}):
            Field.objects.filter(pk=field.pk).update(kind=conversion.kind)
            events.record(
                "field.converted",
                field,
                by=Actor(conversion.actor),
                old=field.kind,
                new=conversion.kind,
                discarded=conversion.unfit,
            )


def _spelling(conversion: Conversion) -> str:
    evidence = Evidence(**conversion.evidence)
    try:
        return evidence.spelling(conversion.options)
    except Refusal as refusal:
        detail = _("Some values can be read in two ways. Set %(option)s.")
        raise Refusal(detail % {"option": refusal.field}, code=refusal.code) from None


def examples(conversion: Conversion) -> list[dict[str, Any]]:
    """Some values as they are now and as they would become, those that do not fit first."""
    ids = [pk for name in ("unfit", "fitting") for pk in conversion.examples.get(name, [])]
    contacts, key, found = Contact.objects.in_bulk(ids), conversion.field.key, []
    for contact in (contacts[pk] for pk in ids if pk in contacts and key in contacts[pk].fields):
        new, problem = _converted(conversion, contact.fields[key])
        found.append(
            {"contact": contact, "old": contact.fields[key], "new": new, "problem": problem}
        )
    return found


@jobs.job("messaging.audience.imports.convert_field", Conversion, heavy="contacts")
def convert_field_job(conversion: Conversion) -> None:
    if advance(conversion.pk):
        convert_field_job.enqueue(conversion.pk)
