"""Moves enrolments on, a batch at a time.

The next step is always the first, in the sequence's present order, that the enrolment has no
passage for. A passage and its delivery are made in one transaction, and the passage is unique.
"""

from collections import defaultdict
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from accounts.models import Account
from accounts.workspaces import quota
from accounts.workspaces.errors import Conflict, OverPlan
from campaigns.sequences import leaving, locking, passages
from campaigns.sequences.models import UNPLANNED, Enrolment, Passage, Sequence, Step
from messaging import singles
from messaging.audience import segments
from messaging.audience.models import Contact
from messaging.content import Message
from messaging.models import Mailing

PLANNING_BATCH = 500
#: A reply or a stop from someone in the batch waits for its end.
SENDING_BATCH = 25

_EXITS = {"left_topic": Enrolment.Exit.LEFT_TOPIC, "erased": Enrolment.Exit.ERASED}


def with_work() -> list[int]:
    live = Enrolment.objects.filter(sequence=OuterRef("pk"), status="active")
    unplanned = Exists(live.filter(revision__lt=OuterRef("revision")))
    due = Exists(live.filter(revision=OuterRef("revision"), due_at__lte=timezone.now()))
    ended = Exists(passages.unsettled().filter(step__sequence=OuterRef("pk")))
    sequences = Sequence.objects.filter(unplanned | Q(due, status="active") | ended)
    return list(sequences.values_list("pk", flat=True))


def advance(sequence: Sequence) -> bool:
    """True: call it again."""
    moved = 0
    for stage in (_settle, _plan, _send):
        with transaction.atomic():
            if not locking.share(sequence):
                return False
            moved += stage(sequence)
    return moved > 0


def waits_for_quota(sequence: Sequence) -> bool:
    active = sequence.status == Sequence.Status.ACTIVE
    return active and quota.remaining(sequence.workspace_id) == 0 and _due(sequence).exists()


def _live(sequence: Sequence) -> QuerySet[Enrolment]:
    return sequence.enrolments.filter(status=Enrolment.Status.ACTIVE)


def _due(sequence: Sequence) -> QuerySet[Enrolment]:
    return _live(sequence).filter(revision=sequence.revision, due_at__lte=timezone.now())


def _claim(enrolments: QuerySet[Enrolment], most: int) -> list[Enrolment]:
    return list(enrolments.select_for_update(skip_locked=True, no_key=True)[:most])


def _settle(sequence: Sequence) -> int:
    return passages.settle(sequence, PLANNING_BATCH)


def _plan(sequence: Sequence) -> int:
    batch = _claim(_live(sequence).filter(revision__lt=sequence.revision), PLANNING_BATCH)
    if not batch:
        return 0
    steps = sequence.ordered_steps()
    passed: dict[int, dict[int, str]] = defaultdict(dict)
    theirs = Passage.objects.filter(enrolment__in=batch)
    for enrolment_id, step_id, outcome in theirs.values_list("enrolment", "step", "outcome"):
        passed[enrolment_id][step_id] = outcome
    for enrolment in batch:
        enrolment.revision = sequence.revision
        _choose_step(enrolment, steps, passed[enrolment.pk])
    Enrolment.objects.bulk_update(batch, ["revision", "next_step", "due_at", "status", "ended_at"])
    return len(batch)


def _choose_step(enrolment: Enrolment, steps: list[Step], passed: dict[int, str]) -> None:
    enrolment.next_step = enrolment.due_at = None
    if Passage.Outcome.QUEUED in passed.values():
        return
    if step := next((each for each in steps if each.pk not in passed), None):
        enrolment.next_step = step
        enrolment.due_at = enrolment.since + timedelta(seconds=step.delay_seconds)
    else:
        enrolment.status, enrolment.ended_at = Enrolment.Status.COMPLETED, timezone.now()


def _send(sequence: Sequence) -> int:
    if sequence.status != Sequence.Status.ACTIVE or not _due(sequence).exists():
        return 0
    batch = _claim(_due(sequence).order_by("due_at"), _room(sequence))
    for step in sequence.ordered_steps():
        if waiting := [each for each in batch if each.next_step_id == step.pk]:
            _give(sequence, step, waiting)
    return len(batch)


def _room(sequence: Sequence) -> int:
    # This takes the quota's lock before any enrolment's. Intake can hold it while it waits for one.
    try:
        with quota.reserving(sequence.workspace_id):
            pass
    except OverPlan:
        return 0
    left = quota.remaining(sequence.workspace_id)
    return SENDING_BATCH if left is None else min(left, SENDING_BATCH)


def _give(sequence: Sequence, step: Step, waiting: list[Enrolment]) -> None:
    if sequence.account.state == Account.State.REMOVED:
        leaving.end(waiting, Enrolment.Exit.ACCOUNT_REMOVED)
        return
    contacts = Contact.objects.filter(pk__in=[each.contact_id for each in waiting])
    if step.segment:
        contacts = segments.members(step.segment, contacts)
    matching = {contact.pk: contact for contact in contacts}
    for enrolment in waiting:
        try:
            _pass(sequence, step, enrolment, matching.get(enrolment.contact_id or 0))
        except Conflict as refusal:
            leaving.end([enrolment], _EXITS.get(refusal.code, Enrolment.Exit.STOPPED))


def _pass(sequence: Sequence, step: Step, enrolment: Enrolment, to: Contact | None) -> None:
    """With nobody to send it `to`, the step is skipped."""
    passage = Passage(workspace_id=sequence.workspace_id, enrolment=enrolment, step=step)
    if to is None:
        passage.outcome = Passage.Outcome.SKIPPED
        enrolment.since, enrolment.revision = timezone.now(), UNPLANNED
    else:
        passage.outcome = Passage.Outcome.QUEUED
        passage.delivery = singles.send(
            sequence.account,
            to,
            Message.from_json(step.message),
            purpose=Mailing.Purpose.BROADCAST,
            variables=enrolment.variables,
            topic_ids=[sequence.topic.pk] if sequence.topic else [],
            transactional=bool(sequence.topic and sequence.topic.transactional),
        )
    passage.save()
    enrolment.next_step = enrolment.due_at = None
    enrolment.save(update_fields=["since", "revision", "next_step", "due_at"])
