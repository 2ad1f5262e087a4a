"""The console's pages for access, the workspace itself and operators."""

from accounts.workspaces.admin import (
    alerts,
    audit_log,
    entrance,
    members,
    operations,
    profile,
    second_factor,
    tenants,
    workspace,
)

__all__ = [
    "alerts",
    "audit_log",
    "entrance",
    "members",
    "operations",
    "profile",
    "second_factor",
    "tenants",
    "workspace",
]
