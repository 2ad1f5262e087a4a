"""Where campaigns need approval, only an owner adds someone who can give it.

Whoever holds a key could otherwise be the second person as well: with a key that it makes, or by
opening the link of an invitation that it sends.
"""

from django.utils.translation import gettext as _

from accounts.workspaces.actors import Actor
from accounts.workspaces.errors import Conflict
from accounts.workspaces.models import Membership, Workspace

SCOPE = "campaigns:write"


def check_role(workspace: Workspace, role: str, *, by: Actor) -> None:
    if role in (Membership.Role.EDITOR, Membership.Role.OWNER):
        check_new(workspace, by=by, field="role")


def check_new(workspace: Workspace, *, by: Actor, field: str) -> None:
    if workspace.requires_approval and by.is_key:
        detail = _(
            "Campaigns need approval here, so an API key cannot add an editor or a key that could "
            "approve them. Ask an owner to do it in the console."
        )
        raise Conflict(detail, code="approver_by_key", field=field)
