from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class CampaignsConfig(AppConfig):
    name = "campaigns"
    verbose_name = _("Campaigns")

    def ready(self) -> None:
        from campaigns import contacts, media_uses, replies, revisiting, states, stories, templates
        from messaging import direct, mailings, media_files
        from messaging.audience import erasure, segments
        from messaging.audience.chats import lists, upgrades

        mailings.changed.register(states.follow)
        mailings.changed.register(revisiting.announce)
        direct.template_wanted.register(templates.message_of)
        media_files.user_wanted.register(media_uses.user_of)
        segments.offered.register(contacts.subjects)
        segments.deleting.register(contacts.require_unused)
        lists.deleting.register(contacts.require_unused)
        erasure.erasing.register(contacts.erase)
        upgrades.merging.register(contacts.merge_chats)
        replies.register()
        stories.register()
