"""Removes a person from everywhere."""

from django.db import OperationalError, transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from psycopg.errors import DeadlockDetected, LockNotAvailable

from accounts.workspaces import events, sql
from accounts.workspaces.actors import Actor
from accounts.workspaces.errors import Conflict
from accounts.workspaces.hooks import Hook
from accounts.workspaces.models import Event
from accounts.workspaces.rest import idempotency
from messaging.audience import erased
from messaging.audience.models import Contact, SignupLink

#: Remove what your app holds on this person. Their row is locked, and is deleted afterwards with
#: all that cascades from it. Delete files in `transaction.on_commit`, or by a job.
erasing: Hook[[Contact], None] = Hook()


# Erasure wants a contact and then its deliveries, and a turn holds them the other way round. Giving
# way sooner than PostgreSQL looks for a deadlock means that neither fails.
_PATIENCE = "400ms"
_TRIES = 25


def erase(contact: Contact, *, by: Actor) -> None:
    """Only a keyed hash stays. It keeps imports from bringing the person back."""
    for _try in range(_TRIES):
        try:
            with transaction.atomic():
                sql.run(f"SET LOCAL lock_timeout = '{_PATIENCE}'")
                _erase(contact, by)
                sql.run("SET LOCAL lock_timeout TO DEFAULT")
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable | DeadlockDetected):
                raise
        else:
            return
    raise Conflict(_("Other work is holding this contact. Try again in a moment."), code="busy")


def _erase(contact: Contact, by: Actor) -> None:
    locked = Contact.objects.select_for_update().filter(pk=contact.pk).first()
    if locked is None:
        return
    erased.remember(locked.workspace_id, locked.telegram_id)
    erasing(locked)
    Event.objects.filter(contact_id=locked.pk).delete()
    known_as = [locked.external_id, *links_of(locked).values_list("external_id", flat=True)]
    idempotency.forget_contact(locked.workspace_id, locked.pk, locked.telegram_id, known_as)
    links_of(locked).delete()
    events.record("contact.erased", locked, by=by)
    locked.delete()


def links_of(contact: Contact) -> QuerySet[SignupLink]:
    """The personal sign-up links that they used, or that were made for them."""
    theirs = Q(contact=contact)
    if contact.external_id:
        theirs |= Q(external_id=contact.external_id)
    return SignupLink.objects.filter(theirs)
