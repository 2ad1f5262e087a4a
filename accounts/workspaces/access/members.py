"""A workspace's members. It always keeps an owner."""

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.workspaces import events
from accounts.workspaces.access import approvers
from accounts.workspaces.actors import Actor
from accounts.workspaces.errors import Conflict
from accounts.workspaces.models import Invitation, Membership, Workspace

OWNER = Membership.Role.OWNER


@transaction.atomic
def change_role(member: Membership, role: str, *, by: Actor) -> None:
    # An owner could approve already.
    if member.role != OWNER:
        approvers.check_role(member.workspace, role, by=by)
    if role != OWNER:
        _step_down(member)
    if Membership.objects.filter(pk=member.pk).exclude(role=role).update(role=role):
        events.record("membership.role_changed", member, by=by, user=str(member), role=role)


@transaction.atomic
def remove(member: Membership, *, by: Actor) -> None:
    _step_down(member)
    events.record("membership.removed", member, by=by, user=str(member))
    Membership.objects.filter(pk=member.pk).delete()


def _step_down(member: Membership) -> None:
    # Two owners who demote each other take turns here, and the second is refused.
    Workspace.objects.select_for_update(no_key=True).get(pk=member.workspace_id)
    owners = Membership.objects.filter(role=OWNER)
    others = owners.filter(user__is_active=True).exclude(pk=member.pk)
    if owners.filter(pk=member.pk).exists() and not others.exists():
        detail = _("A workspace needs an owner. Make someone else an owner first.")
        raise Conflict(detail, code="last_owner", field="role")
    # They have seen the links, and could let themselves back in.
    Invitation.objects.filter(invited_by=member.user.get_username()).delete()
