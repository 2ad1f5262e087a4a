from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class WarmingConfig(AppConfig):
    name = "warming"
    verbose_name = _("Warming")
