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
    # By Telegram's clock, as updates can come out of order: the last step of consent and its
    # message, and their last message of any kind.
    acted_at = models.DateTimeField(null=True)
    acted_message_id = models.IntegerField(null=True)
    heard_at = models.DateTimeField(null=True)
    # The last automatic reply, so that repeating a command does not repeat its answer.
    reply = models.CharField(max_length=20, default="", db_default="")
    replied_at = models.DateTimeField(null=True)
    # They were asked to confirm by button: when, in what words, and after which deep link.
    asked_at = models.DateTimeField(null=True)
    asked_wording = models.TextField(default="", db_default="")
    asked_payload = models.TextField(default="", db_default="")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["account", "contact"], name="one_subscription")
        ]
        indexes = [
            # Most are subscribed, and the rest would take a search of them all to find.
            models.Index(
                fields=["workspace", "status", "contact"],
                condition=~models.Q(status="subscribed"),
                name="subscription_inactive",
            )
        ]

    def __str__(self) -> str:
        return self.get_status_display()


class Topic(Owned):
    name = models.CharField(_("name"), max_length=60)
    listed = models.BooleanField(
        _("shown in /settings"),
        default=True,
        db_default=True,
        help_text=_("A topic that is not shown still appears to those who are in it."),
    )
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
    # The person chose this. Nobody else may put them back in a topic that they left.
    own = models.BooleanField(default=False, db_default=False)
    changed_at = models.DateTimeField(_("since"), db_default=Now())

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
        STAFF = "staff", _("Console or API")
        MESSAGE = "message", _("Wrote again")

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


class Replies(Owned):
    """How an account answers commands. With no row, or no text, the defaults hold."""

    account = models.OneToOneField(Account, models.CASCADE, related_name="replies")
    send_welcome = models.BooleanField(_("send a welcome"), default=True)
    confirm_by_button = models.BooleanField(_("ask to confirm by button"), default=False)
    # Language code, or "default", to the texts and keywords that differ from the built-in ones.
    wordings = models.JSONField(default=dict)

    class Meta:
        verbose_name = _("automatic replies")
        verbose_name_plural = _("automatic replies")

    def __str__(self) -> str:
        return str(self.account)
