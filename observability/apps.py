from django.apps import AppConfig
from django.conf import settings
from django.core.checks import Tags, register
from django.db.models.signals import pre_delete
from django.utils.translation import gettext_lazy as _


class ObservabilityConfig(AppConfig):
    name = "observability"
    verbose_name = _("Observability")

    def ready(self) -> None:
        from accounts.lease.holding import acquired
        from accounts.models import Account
        from accounts.workspaces import jobs
        from observability import production
        from observability.logs import context
        from observability.metrics import accounts, histograms

        jobs.job_started.register(histograms.QUEUE_LATENCY.observe)
        jobs.row_loaded.register(context.note_row)
        acquired.register(histograms.LEASE_WAIT.observe)
        pre_delete.connect(accounts.keep_totals, Account)
        register(production.check, Tags.security, deploy=True)
        if settings.SENTRY_DSN:
            from observability.logs import sentry

            sentry.start()
