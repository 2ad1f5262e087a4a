"""Events: what happened, written in the same transaction as the change itself.

Webhooks are sent from them, and those with an actor make up the audit log.
"""

from typing import Any

from accounts.workspaces.actors import SYSTEM, Actor
from accounts.workspaces.models import Event, Owned, Workspace


def record(
    kind: str,
    subject: Owned | Workspace,
    *,
    by: Actor = SYSTEM,
    contact_id: int | None = None,
    **data: Any,
) -> Event:
    """`kind` reads `subject.verb`. Give `contact_id` when `data` is about a person, for erasure."""
    return Event.objects.create(
        workspace_id=subject.pk if isinstance(subject, Workspace) else subject.workspace_id,
        kind=kind,
        subject_id=subject.pk,
        contact_id=contact_id,
        actor=by.label,
        data=data,
    )
