from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class FeedsConfig(AppConfig):
    name = "campaigns.feeds"
    verbose_name = _("Feeds")

    def ready(self) -> None:
        from campaigns.feeds import uses
        from messaging import media_files
        from messaging.audience import segments
        from messaging.audience.chats import lists, upgrades

        media_files.user_wanted.register(uses.carrying)
        segments.deleting.register(uses.require_unused)
        lists.deleting.register(uses.require_unused)
        upgrades.merging.register(uses.merge_chats)
