from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class WarmingConfig(AppConfig):
    name = "warming"
    verbose_name = _("Warming")

    def ready(self) -> None:
        from accounts.logins import logged_in
        from messaging import mailings
        from messaging.audience import consent
        from warming import departures, levels, self_pausing

        logged_in.register(levels.enrol)
        consent.changed.register(departures.note)
        mailings.changed.register(self_pausing.follow)
