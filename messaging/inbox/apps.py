from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class InboxConfig(AppConfig):
    name = "messaging.inbox"
    verbose_name = _("Inbox")

    def ready(self) -> None:
        from messaging import inbound, singles
        from messaging.inbox import gaps, intake, outgoing

        inbound.message_received.register(intake.receive)
        inbound.updates_lost.register(gaps.record)
        singles.queued.register(outgoing.show)
