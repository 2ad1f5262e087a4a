"""Creating a workspace, and dismissing its alerts. Each goes in its audit log."""

from django.db import transaction
from django.utils import timezone

from accounts.workspaces import events
from accounts.workspaces.actors import Actor
from accounts.workspaces.models import Alert, Workspace


@transaction.atomic
def create(workspace: Workspace, *, by: Actor) -> None:
    workspace.save()
    events.record("workspace.created", workspace, by=by)


@transaction.atomic
def dismiss(alert: Alert, *, by: Actor) -> None:
    if Alert.objects.filter(pk=alert.pk, resolved_at=None).update(resolved_at=timezone.now()):
        events.record("alert.dismissed", alert, by=by)
