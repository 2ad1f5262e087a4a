from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class AudienceConfig(AppConfig):
    name = "messaging.audience"
    verbose_name = _("Audience")

    def ready(self) -> None:
        from accounts import rotation
        from accounts.workspaces.rest import usage
        from messaging.audience import contacts, erased

        usage.count_contacts.register(contacts.count)
        rotation.resealing.register(erased.reseal_all)
