from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class WebhooksConfig(AppConfig):
    name = "accounts.workspaces.webhooks"
    verbose_name = _("Webhooks")

    def ready(self) -> None:
        from accounts.workspaces.rest import keys
        from accounts.workspaces.webhooks import revoked_keys

        keys.revoked.register(revoked_keys.alert)
