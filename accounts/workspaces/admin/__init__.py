"""The console's pages for access, the workspace itself and operators."""

from accounts.workspaces.admin import (
    entrance,
    members,
    operations,
    profile,
    records,
    second_factor,
    tenants,
    workspace,
)

__all__ = [
    "entrance",
    "members",
    "operations",
    "profile",
    "records",
    "second_factor",
    "tenants",
    "workspace",
]
