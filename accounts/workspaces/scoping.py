"""A query on a workspace's data fails unless one of these is in force."""

from contextlib import AbstractContextManager
from typing import cast

from django_scopes import scope, scopes_disabled


def within(workspace_id: int) -> AbstractContextManager[None]:
    return cast("AbstractContextManager[None]", scope(workspace=workspace_id))


def everywhere() -> AbstractContextManager[None]:
    """For sweeps and operators, which work across workspaces."""
    return cast("AbstractContextManager[None]", scopes_disabled())
