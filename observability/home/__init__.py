"""The home page: what is sending, what needs attention, and how the workspace is doing."""
