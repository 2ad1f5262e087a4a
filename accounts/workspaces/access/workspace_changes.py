"""Changes to the workspace itself, and to its alerts. Each goes in its audit log."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from accounts.workspaces import events
from accounts.workspaces.actors import Actor
from accounts.workspaces.models import Alert, Event, Workspace


@transaction.atomic
def save(workspace: Workspace, fields: Sequence[str], *, by: Actor) -> None:
    """Writes only the named fields, so that an owner and an operator do not undo each other."""
    if not fields:
        return
    created = workspace.pk is None
    workspace.save(update_fields=None if created else fields)
    values = {name: getattr(workspace, name) for name in fields}
    Event.objects.create(
        workspace=workspace,
        kind="workspace.created" if created else "workspace.changed",
        subject_id=workspace.pk,
        actor=by.label,
        data={name: None if value is None else str(value) for name, value in values.items()},
    )


@transaction.atomic
def dismiss(alert: Alert, *, by: Actor) -> None:
    if Alert.objects.filter(pk=alert.pk, resolved_at=None).update(resolved_at=timezone.now()):
        events.record("alert.dismissed", alert, by=by)
