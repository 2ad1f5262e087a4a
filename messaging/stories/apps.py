from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class StoriesConfig(AppConfig):
    name = "messaging.stories"
    verbose_name = _("Stories")

    def ready(self) -> None:
        from messaging import mailings, media_files
        from messaging.stories import progress

        mailings.changed.register(progress.announce)
        media_files.user_wanted.register(progress.waiting_with)
