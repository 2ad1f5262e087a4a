from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class RestConfig(AppConfig):
    name = "accounts.workspaces.rest"
    verbose_name = _("API")
