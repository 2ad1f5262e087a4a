"""Makes the console Django's default admin site, before any app registers with it."""

from django.apps import AppConfig
from django.contrib import admin
from django.contrib.admin import sites


class ConsoleConfig(AppConfig):
    """Stands in for unfold's own config, which installs its site in the same way."""

    name = "unfold"

    def ready(self) -> None:
        from accounts.workspaces.console.site import ConsoleSite

        admin.site = sites.site = ConsoleSite()
