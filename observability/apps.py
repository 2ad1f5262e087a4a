from django.apps import AppConfig
from django.db.models.signals import pre_delete
from django.utils.translation import gettext_lazy as _


class ObservabilityConfig(AppConfig):
    name = "observability"
    verbose_name = _("Observability")

    def ready(self) -> None:
        from accounts.lease.holding import acquired
        from accounts.models import Account
        from accounts.workspaces.jobs import job_started
        from observability.metrics import accounts, histograms

        job_started.register(histograms.QUEUE_LATENCY.observe)
        acquired.register(histograms.LEASE_WAIT.observe)
        pre_delete.connect(accounts.keep_totals, Account)
