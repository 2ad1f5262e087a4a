"""Who may log in to the console, and how."""

AUTH_USER_MODEL = "workspaces.User"

ACCESS_APPS: list[str] = []
ACCESS_MIDDLEWARE = ["accounts.workspaces.console.middleware.ConsoleMiddleware"]

LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
LOGOUT_REDIRECT_URL = "admin:login"
