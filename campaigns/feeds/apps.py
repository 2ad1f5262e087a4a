from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class FeedsConfig(AppConfig):
    name = "campaigns.feeds"
    verbose_name = _("Feeds")

    def ready(self) -> None:
        from campaigns.feeds import editing
        from messaging import media_files

        media_files.user_wanted.register(editing.carrying)
