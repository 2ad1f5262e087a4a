"""Logins in the audit log."""

from django.db import transaction

from accounts.workspaces import events
from accounts.workspaces.actors import Actor
from accounts.workspaces.models import Membership, User
from accounts.workspaces.scoping import everywhere


@transaction.atomic
def record(user: User, *, address: str | None) -> None:
    """Call it once they have given every proof. One login opens all their workspaces."""
    by = Actor(user.get_username(), user.pk)
    with everywhere():
        for member in Membership.objects.filter(user=user).order_by("pk"):
            events.record("membership.logged_in", member, by=by, address=address)
