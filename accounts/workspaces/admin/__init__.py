"""The console's pages for access, the workspace itself and operators."""

from accounts.workspaces.admin import profile

__all__ = ["profile"]
