"""Puts subscribers into sequences. A worker then chooses their first step."""

import json
from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.workspaces import events, jobs, sql
from accounts.workspaces.actors import Actor
from accounts.workspaces.errors import Conflict, Refusal
from campaigns.sequences.models import Enrolment, Sequence
from messaging import reasons
from messaging.audience import permission
from messaging.audience.imports.models import Import
from messaging.audience.models import ConsentRecord, Contact, Destination, Subscription, Topic

Trigger = Sequence.Trigger

MOST_VARIABLE_BYTES = 16_384

_ENROL = f"""
INSERT INTO sequences_enrolment (workspace_id, sequence_id, contact_id, variables, since)
SELECT destination.workspace_id, %(sequence)s, destination.id, %(variables)s::jsonb, %(now)s
FROM audience_destination destination {permission.evidence("%(account)s")}
WHERE destination.id = ANY(%(contacts)s) AND destination.kind = 'person'
  AND {permission.refusal(purpose="'broadcast'", topics="%(topics)s::bigint[]")} IS NULL
  AND (%(repeatable)s OR NOT EXISTS (
      SELECT FROM sequences_enrolment earlier
      WHERE earlier.contact_id = destination.id AND earlier.sequence_id = %(sequence)s
  ))
ON CONFLICT DO NOTHING RETURNING id
"""


def wake(sequence: Sequence) -> None:
    jobs.named("campaigns.sequences.advance").enqueue(sequence.pk)


@transaction.atomic
def by_hand(
    sequence: Sequence,
    person: Destination,
    variables: Mapping[str, Any] | None = None,
    *,
    by: Actor,
) -> Enrolment:
    _check(person, variables)
    if sequence.status == Sequence.Status.DRAFT:
        raise Conflict(_("This sequence is a draft. Start it first."), code="draft")
    made = _enrol(sequence, [person.pk], variables)
    if not made:
        raise _why_not(sequence, person)
    enrolment = Enrolment.objects.get(pk=made[0])
    events.record("enrolment.created", enrolment, by=by, contact_id=person.pk, sequence=sequence.pk)
    return enrolment


@transaction.atomic
def on_event(
    name: str, person: Destination, variables: Mapping[str, Any] | None = None
) -> list[Enrolment]:
    """The enrolments that it made, which may be none."""
    _check(person, variables)
    sequences = _started_by(Trigger.EVENT).filter(trigger_value__iexact=name)
    made = [pk for sequence in sequences for pk in _enrol(sequence, [person.pk], variables)]
    return list(Enrolment.objects.filter(pk__in=made).order_by("pk"))


def on_consent(record: ConsentRecord) -> None:
    if record.status == Subscription.Status.SUBSCRIBED:
        subscription = record.subscription
        _enrol_all(_welcoming(subscription.account_id, record.source), [subscription.contact_id])


def on_import(source: Import, contact_ids: list[int]) -> None:
    _enrol_all(_welcoming(source.account_id, source.consent_source), contact_ids)


def on_tag(contact: Contact, tag: str) -> None:
    _enrol_all(_started_by(Trigger.TAG).filter(trigger_value=tag), [contact.pk])


def on_topic(contact: Contact, topic: Topic) -> None:
    _enrol_all(_started_by(Trigger.TOPIC).filter(topic=topic), [contact.pk])


def on_keyword(sequence_id: int, subscription: Subscription) -> None:
    _enrol_all(_started().filter(pk=sequence_id), [subscription.contact_id])


def offered() -> list[tuple[int, str]]:
    return list(Sequence.objects.order_by("name").values_list("pk", "name"))


def _started() -> QuerySet[Sequence]:
    return Sequence.objects.exclude(status=Sequence.Status.DRAFT).order_by("pk")


def _started_by(trigger: Trigger) -> QuerySet[Sequence]:
    return _started().filter(trigger=trigger)


def _welcoming(account_id: int, source: str) -> QuerySet[Sequence]:
    from_there = Q(trigger_value="") | Q(trigger_value__iexact=source)
    return _started_by(Trigger.SUBSCRIPTION).filter(from_there, account=account_id)


def _enrol_all(sequences: QuerySet[Sequence], contact_ids: list[int]) -> None:
    for sequence in sequences:
        _enrol(sequence, contact_ids)


def _enrol(
    sequence: Sequence, contact_ids: list[int], variables: Mapping[str, Any] | None = None
) -> list[int]:
    used = {name: value for name, value in (variables or {}).items() if name in sequence.variables}
    params = {
        "sequence": sequence.pk,
        "account": sequence.account_id,
        "topics": _topic_ids(sequence),
        "repeatable": sequence.repeatable,
        "contacts": contact_ids,
        "variables": json.dumps(used),
        "now": timezone.now(),
    }
    made = [pk for (pk,) in sql.rows(_ENROL, params)]
    if made:
        wake(sequence)
    return made


def _topic_ids(sequence: Sequence) -> list[int]:
    return [sequence.topic_id] if sequence.topic_id else []


def _check(person: Destination, variables: Mapping[str, Any] | None) -> None:
    if person.kind != Destination.Kind.PERSON:
        raise Refusal(_("Sequences are for people, and this is a chat."), field="telegram_id")
    if len(json.dumps(variables, ensure_ascii=False).encode()) > MOST_VARIABLE_BYTES:
        detail = _("Variables take at most %(most)d bytes.") % {"most": MOST_VARIABLE_BYTES}
        raise Refusal(detail, code="too_large", field="variables")


def _why_not(sequence: Sequence, person: Destination) -> Conflict:
    topics = _topic_ids(sequence)
    if reason := permission.why_not(sequence.account, person, "broadcast", topic_ids=topics):
        return Conflict(reasons.explain(reason), code=reason)
    if sequence.enrolments.filter(contact=person.pk, status=Enrolment.Status.ACTIVE).exists():
        return Conflict(_("This person is in the sequence now."), code="already_enrolled")
    detail = _("This person has been in the sequence, and it lets nobody enter again.")
    return Conflict(detail, code="not_repeatable")
