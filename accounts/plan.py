"""The plan's limit on accounts."""

from django.db.models import Q
from django.utils.translation import gettext as _

from accounts.models import Account
from accounts.workspaces import sql
from accounts.workspaces.errors import OverPlan
from accounts.workspaces.models import Workspace

#: Its first login failed. It is shown for a while, so that people can see why.
NEVER_CONNECTED = Q(state=Account.State.LOGGED_OUT, telegram_id=None)


def count(workspace_id: int) -> int:
    return Account.listed().filter(workspace_id=workspace_id).exclude(NEVER_CONNECTED).count()


def hold(workspace_id: int) -> None:
    """Make the workspace's other new accounts wait until this transaction ends."""
    sql.rows("SELECT pg_advisory_xact_lock(31, %(id)s::int)", {"id": workspace_id})


def require_room(workspace_id: int) -> None:
    """Call `hold` first."""
    limit = Workspace.objects.values_list("plan__accounts", flat=True).get(pk=workspace_id)
    if limit is not None and count(workspace_id) >= limit:
        detail = _("The plan's limit on accounts is %(limit)d. Remove one, or ask for more.")
        raise OverPlan(detail % {"limit": limit}, code="too_many_accounts")
