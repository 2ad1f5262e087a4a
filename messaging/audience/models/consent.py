from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from accounts.workspaces.models import Owned
from messaging.audience.models.destinations import Contact


class Subscription(Owned):
    """Where a contact stands with one account."""

    class Status(models.TextChoices):
        NONE = "none", _("Wrote, but has not subscribed")
        SUBSCRIBED = "subscribed", _("Subscribed")
        STOPPED = "stopped", _("Stopped")
        BLOCKED = "blocked", _("Blocked")
        DELETED = "deleted", _("Account deleted")

    account = models.ForeignKey(
        Account, models.CASCADE, related_name="subscriptions", db_index=False
    )
    contact = models.ForeignKey(Contact, models.CASCADE, related_name="subscriptions")
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.NONE)
    # They wrote, and have not stopped or blocked since.
    may_reply = models.BooleanField(default=False, db_default=False)
    access_hash = models.BigIntegerField(default=0, db_default=0)
    changed_at = models.DateTimeField(_("since"), db_default=Now())

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["account", "contact"], name="one_subscription")
        ]

    def __str__(self) -> str:
        return self.get_status_display()


class Topic(Owned):
    name = models.CharField(_("name"), max_length=60)
    transactional = models.BooleanField(
        _("transactional"),
        default=False,
        help_text=_("Its messages ignore quiet hours and the frequency cap, but never a stop."),
    )

    class Meta:
        verbose_name = _("topic")
        verbose_name_plural = _("topics")
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_topic")]

    def __str__(self) -> str:
        return self.name


class TopicChoice(Owned):
    """A contact is in a topic, or has left it. With no row they have not chosen."""

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="choices", db_index=False)
    contact = models.ForeignKey(Contact, models.CASCADE, related_name="topic_choices")
    joined = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["topic", "contact"], name="one_choice")]

    def __str__(self) -> str:
        return str(self.topic)


class ConsentRecord(Owned):
    """One step in a subscription's history: the proof of why Pregon may write, or may not."""

    class Method(models.TextChoices):
        START = "start", _("/start")
        KEYWORD = "keyword", _("Keyword")
        BUTTON = "button", _("Button")
        IMPORT = "import", _("Import")
        UPDATE = "update", _("Reported by Telegram")
        SEND = "send", _("Found when sending")

    subscription = models.ForeignKey(Subscription, models.CASCADE, related_name="history")
    status = models.CharField(_("status"), max_length=10, choices=Subscription.Status)
    method = models.CharField(_("how"), max_length=10, choices=Method)
    # The deep link's payload, the keyword, or an import's stated source of consent.
    source = models.TextField(_("source"), blank=True, default="", db_default="")
    wording = models.TextField(_("wording shown"), blank=True, default="", db_default="")
    actor = models.CharField(_("by"), max_length=200, blank=True, default="", db_default="")
    import_id = models.BigIntegerField(null=True, blank=True)
    message_id = models.IntegerField(_("their message"), null=True, blank=True)
    # When the person acted, by Telegram's clock, and when Pregon stored it.
    at = models.DateTimeField(_("when"), db_default=Now())
    recorded_at = models.DateTimeField(_("recorded"), db_default=Now())

    def __str__(self) -> str:
        return f"{self.get_status_display()} ({self.get_method_display()})"
