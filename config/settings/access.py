"""Who may log in to the console, and how."""

AUTH_USER_MODEL = "workspaces.User"

ACCESS_APPS: list[str] = []
ACCESS_MIDDLEWARE: list[str] = []
