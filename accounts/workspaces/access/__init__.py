"""Who belongs to a workspace, and how they prove who they are."""
