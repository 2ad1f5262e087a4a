from accounts.workspaces.models.people import Invitation, Membership, User
from accounts.workspaces.models.records import Alert, Event, FailedJob, QuotaEntry
from accounts.workspaces.models.tenancy import Owned, Plan, Workspace

__all__ = [
    "Alert",
    "Event",
    "FailedJob",
    "Invitation",
    "Membership",
    "Owned",
    "Plan",
    "QuotaEntry",
    "User",
    "Workspace",
]
