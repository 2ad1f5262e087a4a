"""Saves segments, and keeps what they name from being deleted under them."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.workspaces import events, jobs
from accounts.workspaces.actors import SYSTEM, Actor
from accounts.workspaces.errors import Conflict
from accounts.workspaces.hooks import Hook
from messaging.audience.models import Field, Segment, Topic
from messaging.audience.naming import save_named
from messaging.audience.segments.tree import conditions, validate

#: A receiver raises `Conflict` if something of its own still needs the segment or topic.
deleting: Hook[[Segment | Topic], None] = Hook()


def save(segment: Segment, *, by: Actor = SYSTEM, **changes: Any) -> Segment:
    tree = validate(changes.get("tree", segment.tree))
    return save_named(segment, changes | {"tree": tree}, by=by)


@transaction.atomic
def delete(row: Segment | Topic, *, by: Actor) -> None:
    deleting(row)
    events.record(f"{row._meta.model_name}.deleted", row, by=by, name=row.name)
    row.delete()


def delete_topic(topic: Topic, *, by: Actor) -> None:
    _require_unused("topic", topic.pk)
    delete(topic, by=by)


@transaction.atomic
def delete_field(field: Field, *, by: Actor) -> None:
    """Its values leave the contacts in the background."""
    _require_unused(f"fields.{field.key}")
    Field.objects.filter(pk=field.pk).update(retired=True)
    events.record("field.deleted", field, by=by, key=field.key)
    jobs.named("messaging.audience.purge_field").enqueue(field.pk)


def _require_unused(subject: str, value: int | None = None) -> None:
    for segment in Segment.objects.order_by("name"):
        asked = (each for each in conditions(segment.tree) if each["on"] == subject)
        if any(value is None or each["value"] == value for each in asked):
            detail = _("The segment %(name)s uses it. Change that first.") % {"name": segment}
            raise Conflict(detail, code="in_use")
