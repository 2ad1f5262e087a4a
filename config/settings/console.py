"""How the console looks."""

CONSOLE_APPS = [
    "accounts.workspaces.admin_config.ConsoleConfig",
    "unfold.contrib.filters",
    "django.contrib.admin",
]

FORMAT_MODULE_PATH = "accounts.workspaces.console.formats"

UNFOLD = {
    "SITE_TITLE": "Pregon",
    "SITE_HEADER": "Pregon",
    "SITE_URL": None,
    "COLORS": {
        # Unfold puts white on 600 and 500 on its dark background; both pairs have AA contrast.
        "primary": {
            "50": "#f0fdfa",
            "100": "#ccfbf1",
            "200": "#99f6e4",
            "300": "#5eead4",
            "400": "#2dd4bf",
            "500": "#14b8a6",
            "600": "#0f766e",
            "700": "#115e59",
            "800": "#134e4a",
            "900": "#113a3c",
            "950": "#042f2e",
        }
    },
}
